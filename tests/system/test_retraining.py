"""Retraining, comparing and releasing, against a real server."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from tests.support.flexible import curved_frame
from tests.support.server import problem
from tests.support.tables import as_bytes, churn_frame, codes

OLD, NEW = (
    churn_frame(500).assign(spend=lambda t: t.spend + t.index / 1e5),
    churn_frame(300, seed=1),
)


def form(server, path, table=None, **fields):
    return server.post(path, data=fields) if table is None else server.upload(path, table, **fields)


def retrained(server, ref, table=None, **fields):
    reply = form(server, f"/models/{ref}/retrain", table, wait=100, **fields)
    assert reply.status_code == 200, reply.text
    return server.json(f"/models/{reply.json()['model']}")


def compared(server, a, b, table=None, **fields):
    reply = form(server, "/compare", table, a=a, b=b, **fields)
    assert reply.status_code == 200, reply.text
    return reply.json()


def unseen(server, ref, table):
    return server.upload(f"/models/{ref}/evaluate", table).json()["rows"]["test"]


def test_settings_pass_on_and_the_new_file_has_a_dialect_of_its_own(server):
    old = OLD.assign(spend=OLD.spend.where(OLD.index % 9 > 0, -999), rank=OLD.index % 4)
    fields = {"na_values": "-999", "column_types": {"rank": "category"}, "delimiter": ","}
    first = server.train(old, "churn", hyperparameters={"C": 3}, scaling="minmax", **fields)[
        "model"
    ]
    base = server.post(f"/models/{first}/versions", json={"threshold": 0.2}).json()
    new = NEW.assign(rank=9, extra=1, spend=NEW.spend.where(NEW.index > 0, -999))
    new = new[new.columns[::-1]].rename(columns=str.upper)
    card = retrained(server, base["ref"], new.to_csv(sep=";", decimal=",", index=False))
    assert (card["version"], card["threshold"], card["hyperparameters"]["C"]) == (3, 0.2, 3)
    assert card["options"]["scaling"] == "minmax"
    assert [x["name"] for x in card["features"]] == ["age", "plan", "spend", "rank"]
    assert card["features"][-1]["levels"] == ["0", "1", "2", "3", "9"]
    assert card["rows"] == {"train": 640, "test": 160, "dropped": 0}
    assert 45 < card["example"]["rows"][0]["spend"] < 55 and "sentinel_value" not in codes(
        card["findings"]
    )
    other = retrained(server, card["ref"], model_type="trees", exclude="rank")
    assert (other["model_type"], len(other["features"]), other["rows"]) == (
        "trees",
        3,
        card["rows"],
    )


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_held_out_rows_stay_held_out(server, mode):
    ref = server.train(OLD, "churn")["model"]
    _, held = train_test_split(OLD, test_size=0.2, random_state=0, stratify=OLD.churn)
    for seed in (1, 2):
        table = churn_frame(300, seed) if mode == "append" else pd.concat([NEW, OLD[::-1]])
        ref = retrained(server, ref, table, mode=mode, random_state=seed)["ref"]
        assert unseen(server, ref, held) == unseen(server, ref, OLD) == 100


def test_groups_keep_their_side_and_copies_are_named(server):
    old, new = (x.assign(customer_id=x.index % count) for x, count in ((OLD, 100), (NEW, 150)))
    first = server.train(old, "churn")["model"]
    card = retrained(server, first, new)
    assert (card["split"], card["rows"]["test"]) == ("grouped", 20 * (5 + 2) + 10 * 2)
    assert compared(server, first, card["ref"])["groups"] == 30
    assert "duplicate_rows" in codes(retrained(server, first, old)["findings"])
    replaced = retrained(server, first, new, mode="replace", exclude="age")["ref"]
    assert compared(server, first, replaced)["groups"] >= 20


def test_rows_in_time_are_scored_on_the_latest_again(server):
    table = curved_frame(600).assign(on=pd.date_range("2024-01-01", periods=600))
    card = retrained(server, server.train(table[:300])["model"], table[300:])
    assert (card["split"], card["rows"]) == ("latest", {"train": 480, "test": 120, "dropped": 0})


def test_the_last_files_layout_and_encoding_are_tried_first(server):
    def saved(table, encoding, top=""):
        table = table.assign(
            plan=table.plan.map({"basic": "база", "pro": "про", "team": "команда"})
        )
        return (top + table.to_csv(index=False)).encode(encoding)

    top = "1,2,3,4\n5,6,7,8\n"
    ref = server.train(saved(OLD, "cp1251", top), "churn", encoding="cp1251", skip_rows=2)["model"]
    for file in (saved(NEW, "cp1251", top), saved(NEW, "utf-8", top), saved(NEW, "utf-8")):
        card = retrained(server, ref, file)
        assert len(card["features"][1]["levels"]) == 3 and card["rows"]["train"] == 640


def test_a_header_wins_over_inherited_names(server):
    bare = OLD.to_csv(header=False, index=False)
    ref = server.train(bare, "churn", column_names="age,plan,spend,churn")["model"]
    swapped = NEW.assign(spend=NEW.spend + 1000)[["spend", "plan", "age", "churn"]]
    for file in (swapped, swapped[NEW.columns].to_csv(header=False, index=False)):
        assert retrained(server, ref, file, mode="replace")["example"]["rows"][0]["spend"] > 1000


def test_on_coarse_tables_a_comparison_is_the_same_both_ways(server):
    tables = [churn_frame(1000, seed)[["plan", "age", "churn"]] for seed in (0, 1)]
    a, b = (server.train(x.assign(age=x.age // 20), "churn")["model"] for x in tables)
    forth, back = compared(server, a, b), compared(server, b, a)
    assert forth["rows"] == back["rows"] == 400 and forth["a"] == back["b"]
    assert compared(server, a, a)["rows"] == 200


def test_datasets_live_as_long_as_a_version_needs_them(server):
    first = server.train(OLD, "churn")["model"]
    second = retrained(server, first, NEW)
    server.delete(f"/models/{first}")
    third = retrained(server, second["ref"])
    ids = third["dataset_ids"]
    assert third["rows"] == second["rows"] and len(ids) == 2
    server.delete(f"/datasets/{ids[0]}")
    problem(form(server, f"/models/{third['ref']}/retrain"), 409, "mode=replace")
    for card in (second, third):
        assert server.get(f"/datasets/{ids[1]}").status_code == 200
        server.delete(f"/models/{card['ref']}")
    assert server.get(f"/datasets/{ids[1]}").status_code == 404


def test_a_retraining_that_cannot_work_says_why(server, churn):
    path = f"/models/{churn}/retrain"
    problem(form(server, path, NEW.drop(columns="age")), 422, "'age'")
    problem(form(server, path, mode="replace"), 422, "needs a file")
    problem(server.post(path, json={"wait": 1}), 422, "form")
    stray = NEW.astype({"age": str}).assign(age=lambda t: t.age.where(t.index != 3, "old"))
    reply = server.upload(path, stray, filename="june.csv", wait=100, name="strays")
    problem(reply, 422, "line 5 of part 2 ('june.csv')", "'old'")


def test_a_retry_gets_the_same_job(server):
    ref, key = server.train(OLD, "churn")["model"].partition(":")[0], {"Idempotency-Key": "again"}
    jobs = [server.upload(f"/models/{ref}/retrain", NEW, headers=key, wait=100) for _ in range(2)]
    assert jobs[0].json()["model"] == jobs[1].json()["model"] == f"{ref}:2"


def test_a_comparison_uses_only_rows_that_neither_learned_from(server):
    table = churn_frame(2000)
    a, b = (
        server.train(table, "churn", random_state=seed, features=features)["model"]
        for seed, features in ((0, "spend,age"), (1, "spend,age,plan"))
    )
    held = [
        train_test_split(table, test_size=0.2, random_state=x, stratify=table.churn)[1]
        for x in (0, 1)
    ]
    both = table.loc[held[0].index.intersection(held[1].index)]
    aucs = [
        roc_auc_score(
            both.churn, np.array(server.predict(x, both.to_dict("records"))["probabilities"])[:, 1]
        )
        for x in (a, b)
    ]
    for found in (compared(server, a, b), compared(server, a, b, table)):
        assert found["rows"] == len(both) and [found["a"], found["b"]] == pytest.approx(aucs)
        assert found["difference"] == pytest.approx(aucs[1] - aucs[0])
    fresh = as_bytes(churn_frame(5000, seed=3))
    assert compared(server, a, b, fresh)["verdict"] == "b"
    assert compared(server, b, a, fresh, metric="log_loss")["verdict"] == "a"
    same = compared(server, a, a)
    assert (same["verdict"], same["agreement"], same["rows"]) == ("tie", 1, 400)


def test_a_comparison_that_cannot_be_fair_says_so(server, churn):
    whole = server.train(churn_frame(), "churn", test_size=0)["model"]
    problem(form(server, "/compare", a=churn, b=whole), 422, "0 are new to both")
    problem(form(server, "/compare", NEW[:20], a=churn, b=whole), 422, "30 rows")
    problem(form(server, "/compare", a=churn, b=whole, metric="rmse"), 422, "rmse")
    problem(form(server, "/compare", a=churn, b=server.train(OLD, "plan")["model"]), 422, "target")


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        ({"features": "age,plan,spend"}, "needs 'spend'"),
        ({"features": "plan,age"}, "another order"),
        ({"positive_class": "no"}, "positive class 'no'"),
        ({"table": OLD.assign(churn=OLD.churn == "yes")}, "classes False, True"),
        ({"target": "spend"}, "regression"),
    ],
)
def test_a_move_that_would_break_callers_needs_force(server, fields, mention):
    usual = {"table": OLD, "target": "churn", "features": "age,plan"}
    name = server.train(**usual)["model"].partition(":")[0]
    server.train(**usual | fields, name=name)
    path = f"/models/{name}/aliases/prod"
    server.put(path, json={"version": 1})
    problem(server.put(path, json={"version": 2}), 409, mention, "force")
    assert server.json(f"/models/{name}:prod")["version"] == 1
    assert server.put(path, json={"version": 2, "force": True}).json()["previous"] == 1
    server.delete(path)
    page = server.json(f"{path}/history", limit=2)
    moves = page["items"] + server.json(f"{path}/history", cursor=page["next"])["items"]
    found = [(move["version"], move["previous"], move["forced"]) for move in moves]
    assert found == [(None, 2, False), (2, 1, True), (1, None, False)]
    problem(server.get(f"/models/{name}/aliases/other/history"), 404)
