"""What a cell means, in the kinds of table that are easy to misread."""

import io
import json
import re
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from tests.support.scoring import evaluated, invoke_with_csv, scored_rows
from tests.support.server import Server, problem
from tests.support.tables import codes

ROWS = range(30)
EXACT = {"model_type": "linear", "test_size": 0}
RIDGE = {"model_type": "linear", "hyperparameters": '{"alpha": 1}'}
CLASSES = {"model_type": "logistic", "test_size": 0}


@pytest.fixture(scope="module")
def small_blocks(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small_blocks"), block_kb=1) as running:
        yield running


def table(header, rows, delimiter=","):
    lines = [header, *(delimiter.join(map(str, row)) for row in rows)]
    return "\n".join(lines) + "\n"


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def scattered(i):
    """A number from 0 to 30 that is neither in order nor a row's number."""
    return (i * 17 + 5) % 31


def by_level(name, levels):
    """A table in which y is 0 for the first level, 10 for the second, and so on."""
    places = [i % len(levels) for i in range(60)]
    rows = [(levels[place], scattered(i), 10 * place) for i, place in enumerate(places)]
    return table(f"{name},other,y", rows)


def declaring(name, column_type):
    return {"column_types": json.dumps({name: column_type})}


def trained(server, content, **fields):
    return server.train(content, **fields)["model"]


def features(server, ref):
    return {feature["name"]: feature for feature in server.json(f"/models/{ref}")["features"]}


def numbers(rows):
    return [float(row["prediction"]) if row["prediction"] else None for row in rows]


def close_to(expected):
    return pytest.approx(expected, abs=1e-6)


def assert_read_as(server, ref, name, sent, expected):
    """A `by_level` model gives these answers, with no warning, in JSON and in a file."""
    reply = server.predict(ref, [{name: cell, "other": 3} for cell in sent])
    assert reply["warnings"] == []
    assert reply["predictions"] == close_to(expected)
    file = table(f"{name},other", [("" if cell is None else cell, 3) for cell in sent])
    rows = scored_rows(server, ref, file)
    assert [row["warnings"] for row in rows] == [""] * len(sent)
    assert numbers(rows) == close_to(expected)


def warning_codes(server, ref, name, cell):
    return [note["code"] for note in server.predict(ref, [{name: cell, "other": 3}])["warnings"]]


# Ids


@pytest.mark.parametrize(
    ("name", "word"),
    [("store_id", "NA"), ("StoreID", "null"), ("branch id", "?"), ("id_shop", "#N/A")],
)
def test_a_missing_word_in_a_numeric_id_is_the_blank_level(server, name, word):
    content = by_level(name, [1, 2, 3, word])
    ref = trained(server, content, **EXACT)
    assert features(server, ref)[name]["levels"] == ["1", "2", "3"]
    assert server.json("/metrics", model=ref)["r2"] == close_to(1)
    assert evaluated(server, ref, content)["r2"] == close_to(1)
    assert_read_as(server, ref, name, [word, "N/A", None, 2, 2.0], [30, 30, 30, 10, 10])


def visits(name, patient):
    """Every third row is never ill, so taking those for one patient widens the intervals."""
    rows = [(patient(i), scattered(i), scattered(i) > 9 and i % 3 > 0) for i in range(200)]
    return table(f"{name},dose,y", rows)


def intervals(metrics):
    """They are as wide as the groups make them."""
    return [*metrics["auc_ci"], *metrics["accuracy_ci"]]


@pytest.mark.parametrize(("name", "word"), [("patient_id", "NA"), ("userId", "?"), ("ward", "NaN")])
def test_a_missing_word_in_a_group_id_is_a_group_of_its_own(server, name, word):
    content = visits(name, lambda i: word if i % 3 == 0 else i // 4)
    all_apart = visits(name, lambda i: 1000 + i if i % 3 == 0 else i // 4)
    grouping = {"group_by": name} if name == "ward" else {"max_levels": 10}
    ref = trained(server, content, **CLASSES, **grouping)
    assert server.json(f"/models/{ref}")["group_by"] == name
    in_training = intervals(server.json("/metrics", model=ref))
    # Other ids give another resampling of the same groups.
    assert intervals(evaluated(server, ref, all_apart)) == pytest.approx(in_training, abs=0.01)
    assert intervals(evaluated(server, ref, content)) == pytest.approx(in_training)


def test_two_spellings_of_a_numeric_id_are_one_group(server):
    content = visits("patient_id", lambda i: f"{i // 4}.0" if i % 2 else i // 4)
    ref = trained(server, content, **CLASSES, group_by="patient_id")
    in_training = intervals(server.json("/metrics", model=ref))
    assert intervals(evaluated(server, ref, content)) == pytest.approx(in_training)


@pytest.mark.parametrize("name", ["Unnamed: 0.1", "level_0", "X", "...1", "_c0", "No", "X.1"])
def test_a_row_number_is_left_out(server, name):
    rows = [(i + 1, scattered(i), scattered(i) + i % 4) for i in ROWS]
    job = server.train(table(f"{name},size,y", rows), **EXACT)
    assert list(features(server, job["model"])) == ["size"]
    assert codes(job["findings"])["id_column"] == [name]


@pytest.mark.parametrize("name", ["__index_level_0__", "__index_level_1__"])
def test_the_index_of_joined_frames_is_left_out_though_it_repeats(server, name):
    rows = [(i % 10, scattered(i), scattered(i) + i % 4) for i in ROWS]
    ref = trained(server, table(f"{name},size,y", rows), **EXACT)
    assert list(features(server, ref)) == ["size"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("hours", range(1, 10)),
        ("X", [scattered(i) / 4 for i in ROWS]),
        ("No", [i % 7 for i in ROWS]),
    ],
)
def test_a_quantity_that_is_like_a_row_number_stays(server, name, values):
    rows = [(value, scattered(i) % 5, 3 * value + 0.5) for i, value in enumerate(values)]
    ref = trained(server, table(f"{name},other,y", rows), **EXACT)
    assert server.predict(ref, [{name: 4, "other": 3}])["predictions"] == close_to([12.5])


# Numbers


@pytest.mark.parametrize("leading", [500, 1500, 20_000])
@pytest.mark.parametrize(("first", "then"), [("{}", "{}%"), ("{}%", "{}"), ("${}", "€{}")])
def test_mixed_units_are_refused_wherever_the_second_starts(server, leading, first, then):
    forms = [first] * leading + [then] * 30
    rows = [(form.format(1 + scattered(i)), i % 7 + 0.5) for i, form in enumerate(forms)]
    assert problem(server.submit(table("rate,y", rows)), 422, "'rate'") == "mixed_units"


@pytest.mark.parametrize("word", ["inf", "-inf", "Infinity", "Inf"])
@pytest.mark.parametrize(("distinct", "start"), [(7, 0.5), (11, 0), (29, 0.5)])
def test_infinity_among_numbers_is_a_stray_value(server, word, distinct, start):
    rows = [(word if i % 6 == 5 else start + i % distinct, scattered(i), i / 4) for i in ROWS]
    content = table("ratio,other,y", rows)
    assert problem(server.submit(content), 422, "'ratio'", "line 7") == "stray_value"
    ref = trained(server, content, **EXACT, na_values=word)
    assert features(server, ref)["ratio"]["type"] == "number"


def test_rounding_noise_is_no_variance(server):
    rows = [(i, 0.30000000000000004 if i % 2 else 0.3, i + i % 4) for i in ROWS]
    ref = trained(server, table("x,k,y", rows), **RIDGE)
    assert server.predict(ref, [[10, 0.31]])["predictions"] == pytest.approx([11.56], abs=0.01)


@pytest.mark.parametrize("scaling", ["standard", "minmax"])
@pytest.mark.parametrize("fit", [RIDGE, EXACT], ids=["ridge", "unpenalised"])
@pytest.mark.parametrize(
    ("value", "neighbour"), [(-0.7, -0.7000000000000001), (1e6, 1000000.0000000001)]
)
def test_a_column_of_rounding_noise_acts_as_a_constant(server, scaling, fit, value, neighbour):
    def prediction(every_other):
        rows = [(scattered(i), every_other if i % 2 else value, scattered(i) + i % 4) for i in ROWS]
        ref = trained(server, table("size,k,y", rows), **fit, scaling=scaling)
        return server.predict(ref, [[10, value + 0.01]])["predictions"]

    assert prediction(neighbour) == close_to(prediction(value))


@pytest.mark.parametrize(("start", "step"), [(0, 1e-20), (1e12, 1), (0.3, 1e-9)])
def test_a_small_real_variance_is_kept(server, start, step):
    rows = [(start + step * scattered(i), scattered(i) + 0.5) for i in ROWS]
    ref = trained(server, table("k,y", rows), **EXACT)
    reply = server.predict(ref, [[start + step * 10]])
    assert reply["predictions"] == pytest.approx([10.5], abs=1e-3)


@pytest.mark.parametrize(("sent", "points"), [("120%", 120), ("1200 %", 1200), ("-150%", -150)])
def test_a_percentage_with_its_sign_may_be_of_any_size(server, sent, points):
    rows = [(f"{1 + i % 19}%", scattered(i), 1.5 + i % 19) for i in ROWS]
    ref = trained(server, table("rate,other,y", rows), **EXACT)
    assert server.predict(ref, [[sent, 3]])["predictions"] == close_to([points + 0.5])
    assert numbers(scored_rows(server, ref, f"rate,other\n{sent},3\n")) == close_to([points + 0.5])
    bare = server.post("/predict", json={"model": ref, "rows": [[points, 3]]})
    assert problem(bare, 422, "'rate'") == "invalid_value"


@pytest.fixture(scope="module")
def decimal_comma(server):
    """Predicts the number that it reads in `weight`."""
    rows = [(f"{scattered(i)},25", i % 4, f"{scattered(i)},25") for i in ROWS]
    return trained(server, table("weight;other;y", rows, delimiter=";"), **EXACT)


@pytest.mark.parametrize("text", ["1.262", "-12.500", "999.000"])
def test_json_text_that_either_mark_could_read_is_refused(server, decimal_comma, text):
    for body in ({"rows": [[text, 3]]}, {"columns": {"weight": [text], "other": [3]}}):
        problem(
            server.post("/predict", json={"model": decimal_comma, **body}), 422, "'weight'", text
        )
    reply = server.post(f"/models/{decimal_comma}/invocations", json={"instances": [[text, 3]]})
    problem(reply, 422, "'weight'", text)
    matrix = {"name": "x", "shape": [1, 2], "datatype": "BYTES", "data": [text, "3"]}
    reply = server.post(f"/v2/models/{decimal_comma}/infer", json={"inputs": [matrix]})
    assert reply.status_code == 400
    assert "'weight'" in reply.json()["error"]


def test_json_that_only_one_mark_can_read_is_read(server, decimal_comma):
    meanings = {1.262: 1.262, "1,262": 1.262, "1.262,5": 1262.5, "28.7": 28.7, "0.262": 0.262}
    meanings |= {"1262.500": 1262.5, "1.2625": 1.2625}
    reply = server.predict(decimal_comma, [[sent, 3] for sent in meanings])
    assert reply["predictions"] == close_to(list(meanings.values()))


@pytest.mark.parametrize("weights", [[1.234], [1.234, 12.625], [1.234, 2.5], [7, -1.234]])
def test_mlflows_csv_has_a_decimal_point(server, decimal_comma, weights):
    content = table("weight,other", [(weight, 3) for weight in weights])
    reply = invoke_with_csv(server, decimal_comma, content)
    assert reply.status_code == 200, reply.text
    assert reply.json()["predictions"] == close_to(weights)


def test_a_file_like_the_training_file_keeps_its_thousands_mark(server, decimal_comma):
    rows = scored_rows(server, decimal_comma, "weight;other\n1.262;3\n2,5;3\n")
    assert numbers(rows) == close_to([1262, 2.5])


# Levels


@pytest.mark.parametrize(
    ("early", "late"),
    [
        (["1234567890123456789", "1234567890123456788"], "X1"),
        (["9007199254740993", "9007199254740992"], "none of these"),
        (["1.50", "2.50"], "large"),
        (["7", "8"], "009"),
    ],
)
def test_levels_depend_on_neither_blocks_nor_the_order_of_rows(server, small_blocks, early, late):
    rows = [(early[i % 2], scattered(i), 10 * (i % 2)) for i in range(400)]
    rows += [(late, scattered(i), 20) for i in range(200)]
    for reader in (server, small_blocks):
        for ordered in (rows, rows[::-1]):
            content = table("part,other,y", ordered)
            ref = trained(reader, content, **EXACT)
            assert sorted(features(reader, ref)["part"]["levels"]) == sorted([*early, late])
            scored = scored_rows(reader, ref, content)
            assert [row["part"] for row in scored] == [part for part, _, _ in ordered]
            assert numbers(scored) == close_to([y for _, _, y in ordered])


@pytest.mark.parametrize(
    "levels", [["3.1", "3.10", "3.9"], ["1E3", "10E2", "2E3"], ["0.5", "0.50", "12.2", "12.200"]]
)
def test_a_declared_category_keeps_apart_what_is_equal_only_as_a_number(server, levels):
    ref = trained(server, by_level("release", levels), **EXACT, **declaring("release", "category"))
    assert sorted(features(server, ref)["release"]["levels"]) == sorted(levels)
    assert_read_as(server, ref, "release", levels, [10 * i for i in range(len(levels))])


def test_a_whole_number_is_one_level_with_or_without_its_point(server):
    rows = [
        (["1", "2", "1.0", "2.0", "3"][i % 5], scattered(i), [0, 10, 0, 10, 20][i % 5])
        for i in ROWS
    ]
    ref = trained(server, table("rank,other,y", rows), **EXACT, **declaring("rank", "category"))
    assert len(features(server, ref)["rank"]["levels"]) == 3
    assert_read_as(server, ref, "rank", [1, 1.0, "1.0", "2", 3.0, "3.0"], [0, 0, 0, 10, 20, 20])


@pytest.mark.parametrize(
    ("levels", "unseen"),
    [
        (["AA", "Aa", "aa"], "aA"),
        (["1", "1.0", "01"], "001"),
        (["St", "St.", "ｓｔ"], "st"),
        (["true", "True", "false"], "1"),
    ],
)
def test_a_code_ignores_only_padding(server, levels, unseen):
    ref = trained(server, by_level("allele", levels), **EXACT, **declaring("allele", "code"))
    assert sorted(features(server, ref)["allele"]["levels"]) == sorted(levels)
    padded = [f" {level}  " for level in levels]
    assert_read_as(server, ref, "allele", levels + padded, [0, 10, 20] * 2)
    assert warning_codes(server, ref, "allele", unseen) == ["unseen_category"]


def test_a_target_of_codes_keeps_its_classes_apart(server):
    labels = ["AA", "Aa", "aa"]
    content = table("size,y", [(10 * (i % 3) + i % 2, labels[i % 3]) for i in ROWS])
    ref = trained(server, content, **CLASSES, **declaring("y", "code"))
    assert server.predict(ref, [[0], [10], [21]])["predictions"] == labels
    assert evaluated(server, ref, content)["confusion_matrix"] == [
        [10, 0, 0],
        [0, 10, 0],
        [0, 0, 10],
    ]


BOOLEANS = [("False", "True"), ("FALSE", "TRUE"), ("f", "t"), ("0", "1")]


@pytest.mark.parametrize("spelling", BOOLEANS, ids="/".join)
def test_a_boolean_has_one_meaning_however_it_is_spelled(server, spelling):
    ref = trained(server, by_level("member", spelling), **EXACT)
    for pair in [(False, True), (0, 1), (0.0, 1.0), ("false", "true"), *BOOLEANS]:
        assert_read_as(server, ref, "member", pair, [0, 10])


@pytest.mark.parametrize("spelling", BOOLEANS, ids="/".join)
def test_a_boolean_label_has_one_meaning_however_it_is_spelled(server, spelling):
    def labelled(no, yes):
        return table(
            "size,y", [(scattered(i), yes if scattered(i) + i % 9 > 22 else no) for i in ROWS]
        )

    ref = trained(server, labelled(*spelling), **CLASSES)
    stored = server.json("/metrics", model=ref)
    for pair in BOOLEANS:
        on_file = evaluated(server, ref, labelled(*pair))
        assert on_file["confusion_matrix"] == stored["confusion_matrix"]
    for no in ("false", "0"):
        other = trained(server, labelled(*spelling), **CLASSES, positive_class=no)
        assert server.json(f"/models/{other}")["positive_class"] == stored["classes"][0]


def test_only_a_boolean_column_takes_true_for_one(server):
    ref = trained(server, by_level("size", ["t", "f", "m"]), **EXACT)
    assert warning_codes(server, ref, "size", 1) == ["unseen_category"]
    reply = server.post("/predict", json={"model": ref, "rows": [{"size": "t", "other": True}]})
    assert problem(reply, 422, "'other'") == "invalid_value"


@pytest.mark.parametrize(
    ("name", "levels"), [("zip", ["02134", "00501", "60601"]), ("branch", ["007", "012", "100"])]
)
def test_a_code_that_lost_its_leading_zeros_is_the_same_level(server, name, levels):
    ref = trained(server, by_level(name, levels), **EXACT)
    for lose_zeros in (int, float, lambda level: level.lstrip("0")):
        assert_read_as(server, ref, name, [lose_zeros(level) for level in levels], [0, 10, 20])


def test_codes_that_differ_only_in_leading_zeros_stay_apart(server):
    levels = ["007", "07", "7"]
    ref = trained(server, by_level("branch", levels), **EXACT)
    assert_read_as(server, ref, "branch", [*levels, 7], [0, 10, 20, 20])


ZIP_CODES = ["60601", "10001", "94105"]


@pytest.mark.parametrize("name", ["zip_code", "zip", "ZipCode", "Postal Code", "postcode"])
def test_a_postal_code_is_a_category(server, name):
    ref = trained(server, by_level(name, ZIP_CODES), **EXACT)
    assert features(server, ref)[name]["type"] == "category"
    assert_read_as(server, ref, name, [60601, "10001", 94105.0], [0, 10, 20])


def test_a_postal_code_that_is_declared_a_number_is_one(server):
    ref = trained(server, by_level("zip", ZIP_CODES), **EXACT, **declaring("zip", "number"))
    assert features(server, ref)["zip"]["type"] == "number"


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(ZIP_CODES)], ids=["categorical", "enum"])
def test_a_parquet_categorical_of_digits_is_a_category(server, dtype):
    frame = pl.read_csv(by_level("area", ZIP_CODES).encode(), schema_overrides={"area": pl.String})
    content = parquet(frame.cast({"area": dtype}))
    ref = trained(server, content, **EXACT)
    assert features(server, ref)["area"]["type"] == "category"
    assert evaluated(server, ref, content)["r2"] == close_to(1)
    assert_read_as(server, ref, "area", [60601, "10001", "94105"], [0, 10, 20])


@pytest.mark.parametrize(
    ("gap", "fields"),
    [("", {}), ("unknown", {"na_values": "unknown"}), ("", declaring("plan", "code"))],
    ids=["blank", "listed", "code"],
)
def test_a_blank_that_training_saw_is_a_level_and_no_warning(server, gap, fields):
    content = by_level("plan", ["basic", "pro", gap])
    ref = trained(server, content, **EXACT, **fields)
    assert_read_as(server, ref, "plan", [gap, None, "", " "], [20] * 4)
    assert "imputed" not in codes(evaluated(server, ref, content)["findings"])


def test_a_blank_that_training_never_saw_is_imputed(server):
    ref = trained(server, by_level("plan", ["basic", "pro"]), **EXACT)
    assert warning_codes(server, ref, "plan", None) == ["imputed"]


# Labels


@pytest.mark.parametrize("first", [10000000000000001, 2**53, -(10**17) - 3, 1234567890123456781])
def test_long_whole_numbers_are_unchanged_as_labels(server, first):
    labels = [str(first + place) for place in range(3)]
    content = table("size,y", [(10 * (i % 3) + i % 2, labels[i % 3]) for i in ROWS])
    ref = trained(server, content, **CLASSES)
    reply = server.predict(ref, [[0], [10], [21]])
    assert [str(label) for label in reply["predictions"]] == labels
    assert [row["prediction"] for row in scored_rows(server, ref, "size\n0\n10\n21\n")] == labels
    assert evaluated(server, ref, content)["accuracy"] == 1


@pytest.mark.parametrize(
    "labels", [["A", "AB", "B", "O"], ["L", "M", "S", "XL"], ["CT", "MRI", "ultrasound", "x-ray"]]
)
def test_na_among_labels_that_are_no_places_is_no_label(server, labels):
    content = table("size,y", [(scattered(i), [*labels, "NA"][i % 5]) for i in ROWS])
    job = server.train(content, **CLASSES)
    card = server.json(f"/models/{job['model']}")
    assert card["classes"] == labels
    assert "missing_target" in codes(job["findings"])
    assert (
        card["rows"]["dropped"] == evaluated(server, card["ref"], content)["rows"]["dropped"] == 6
    )


@pytest.mark.parametrize("labels", [["DE", "NA", "ZA"], ["APAC", "EMEA", "NA"]])
def test_na_among_places_is_a_label(server, labels):
    content = table("size,y", [(scattered(i), labels[i % 3]) for i in ROWS])
    metrics = evaluated(server, trained(server, content, **CLASSES), content)
    assert metrics["classes"] == labels
    assert metrics["rows"]["dropped"] == 0


# Times

TOKYO, PACIFIC = timezone(timedelta(hours=9)), timezone(timedelta(hours=-8))
NEW_YORK, BERLIN = ZoneInfo("America/New_York"), ZoneInfo("Europe/Berlin")
INSTANTS = [
    datetime(2023, 1, 1, tzinfo=UTC) + timedelta(hours=i * 373 % 17_000) for i in range(400)
]


def weekend_pay(moment):
    return 10.5 if moment.weekday() >= 5 else 0.5


def shifts(moments):
    rows = [
        (moment.isoformat(), scattered(i), weekend_pay(moment)) for i, moment in enumerate(moments)
    ]
    return table("at,other,y", rows)


@pytest.mark.parametrize(
    "zones", [[None], [UTC], [TOKYO], [NEW_YORK], [UTC, TOKYO, PACIFIC]],
    ids=["no zone", "UTC", "Tokyo", "New York", "several"],
)  # fmt: skip
def test_one_instant_has_one_answer(server, zones):
    moments = [
        instant.astimezone(zone)
        if (zone := zones[i % len(zones)])
        else instant.replace(tzinfo=None)
        for i, instant in enumerate(INSTANTS)
    ]
    ref = trained(server, shifts(moments), **EXACT)
    for spellings in (
        ["2024-03-01T12:00Z", "2024-03-01T21:00+09:00", "2024-03-01T04:00-08:00"],
        ["2024-05-31 20:00:00 UTC", "2024-06-01T05:00:00+0900", "2024-06-01 01:30:00+05:30"],
        ["2024-06-03T02:00:00.000Z", "2024-06-02 18:00:00-08", "2024-06-03T16:00:00+14:00"],
    ):
        first = server.predict(ref, [[spellings[0], 3]])["predictions"]
        reply = server.predict(ref, [[text, 3] for text in spellings])
        assert reply["predictions"] == pytest.approx(first * 3, rel=1e-12, abs=1e-12)
        rows = scored_rows(server, ref, table("at,other", [(text, 3) for text in spellings]))
        assert numbers(rows) == pytest.approx(first * 3, rel=1e-12, abs=1e-12)


def assert_weekends_are_those_of(server, ref, zone):
    """Half an hour either side of the weekend's edges, in winter and in summer."""
    edges = [datetime(2024, month, day, tzinfo=zone) for month in (1, 7) for day in (13, 15)]
    moments = [edge + timedelta(minutes=minutes) for edge in edges for minutes in (-30, 30)]
    expected = [weekend_pay(moment) for moment in moments]
    for written in (
        moments,
        [moment.replace(tzinfo=None) for moment in moments],
        [moment.astimezone(UTC) for moment in moments],
        [moment.astimezone(PACIFIC) for moment in moments],
    ):
        assert_read_as(server, ref, "at", [moment.isoformat() for moment in written], expected)


@pytest.mark.parametrize("zone", [TOKYO, PACIFIC, NEW_YORK, BERLIN], ids=str)
def test_the_weekday_is_that_of_the_training_columns_zone(server, zone):
    ref = trained(server, shifts(instant.astimezone(zone) for instant in INSTANTS), **EXACT)
    assert_weekends_are_those_of(server, ref, zone)


def test_a_training_column_that_names_no_zone_is_in_utc(server):
    ref = trained(server, shifts(instant.replace(tzinfo=None) for instant in INSTANTS), **EXACT)
    assert_weekends_are_those_of(server, ref, UTC)


def test_a_parquet_columns_zone_is_kept(server):
    frame = pl.DataFrame(
        {
            "at": pl.Series(INSTANTS).dt.convert_time_zone(NEW_YORK.key),
            "other": [scattered(i) for i in range(len(INSTANTS))],
            "y": [weekend_pay(instant.astimezone(NEW_YORK)) for instant in INSTANTS],
        }
    )
    ref = trained(server, parquet(frame), **EXACT)
    assert_weekends_are_those_of(server, ref, NEW_YORK)
    in_tokyo = frame.with_columns(pl.col("at").dt.convert_time_zone("Asia/Tokyo"))
    assert evaluated(server, ref, parquet(in_tokyo))["r2"] == close_to(1)


# The rows of a scored file

SUMS = table("a,b,y", [(scattered(i), i % 7, scattered(i) + i % 7 + 0.5) for i in ROWS])


@pytest.fixture(scope="module")
def adder(server):
    """Predicts a + b + 0.5."""
    return trained(server, SUMS, **EXACT)


def outcomes(rows):
    """Each row's prediction, or the code that stands in its place."""
    return [
        round(float(row["prediction"]), 6) if row["prediction"] else row["warnings"].split(":")[0]
        for row in rows
    ]


@pytest.mark.parametrize(
    "pairs",
    [
        [(1, 1), (2, 3), (3, 2), (6, 6)],
        [(1, 2), (1, 2), (1, 2), (3, 6)],
        [(2.5, 1), (2.5, 1), (4, 2), (1, 1), (10, 5)],
    ],
)
def test_a_row_that_happens_to_be_the_sum_of_the_others_is_scored(server, adder, pairs):
    rows = scored_rows(server, adder, table("a,b", pairs))
    assert outcomes(rows) == [a + b + 0.5 for a, b in pairs]


DATA = ["ann,1,1", "bob,2,3", "cy,4,2"]
SCORED = [2.5, 5.5, 6.5]


@pytest.mark.parametrize(
    ("between", "words"),
    [
        ([""], ["blank_row"]),
        ([",,"], ["blank_row"]),
        (["", " , ,", ""], ["blank_row"] * 3),
        (["who,a,b"], ["repeated_header"]),
        (["Subtotal,7,6"], ["totals_row"]),
        (["Total,7,6", "", "who,a,b"], ["totals_row", "blank_row", "repeated_header"]),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_a_row_that_is_no_data_stays_in_its_place(server, adder, between, words, line_end):
    lines = [*DATA, *between, "dee,5,5"]
    rows = scored_rows(server, adder, line_end.join(["who,a,b", *lines, ""]))
    assert outcomes(rows) == [*SCORED, *words, 10.5]
    assert [row["who"].strip() for row in rows] == [line.split(",")[0].strip() for line in lines]


@pytest.mark.parametrize(
    ("before", "after"),
    [([], ["", ""]), ([], ["Total,7,6"]), ([], ["", "Total,7,6", ",,"]), ([""], ["who,a,b"])],
)
def test_what_is_no_data_is_left_out_before_and_after_the_data(server, adder, before, after):
    content = "\n".join(["who,a,b", *before, *DATA, *after, ""])
    assert outcomes(scored_rows(server, adder, content)) == SCORED


def test_rows_stay_in_place_across_blocks(small_blocks):
    ref = trained(small_blocks, SUMS, **EXACT)
    lines, expected = ["who,a,b"], []
    for i in range(600):
        lines.append(f"person {i},{scattered(i)},{i % 7}")
        expected.append(scattered(i) + i % 7 + 0.5)
        if i % 50 == 20:
            lines.append("who,a,b")
            expected.append("repeated_header")
        if i == 300:  # more than a block of them
            lines += [",,"] * 800
            expected += ["blank_row"] * 800
    content = "\n".join(lines + [",,"] * 800)
    assert outcomes(scored_rows(small_blocks, ref, content)) == expected


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_row_without_a_prediction_has_no_probabilities(server, churn, format):
    content = "age,plan,spend\n30,pro,50\n\nold,pro,50\n41,team,20\n"
    reply = server.upload("/predict/file", content, model=churn, format=format, on_error="skip")
    assert reply.status_code == 200, reply.text
    frame = (pl.read_csv if format == "csv" else pl.read_parquet)(io.BytesIO(reply.content))
    for name in ("prediction", "probability_no", "probability_yes"):
        assert frame[name].is_null().to_list() == [False, True, True, False]
    alone = server.predict(churn, [[30, "pro", 50], [41, "team", 20]])
    assert frame["prediction"].drop_nulls().to_list() == alone["predictions"]


BAD_ROWS = [
    ("dee,many,5", "invalid_value", "a"),
    ("dee,5,1e200", "invalid_value", "b"),
    ("dee,inf,5", "invalid_value", "a"),
    ("dee,5", "ragged_row", None),
    ("dee,5,5,5", "ragged_row", None),
]


@pytest.mark.parametrize("fields", [{}, {"on_error": "fail"}], ids=["default", "fail"])
@pytest.mark.parametrize(("line", "code"), [(line, code) for line, code, _ in BAD_ROWS])
def test_a_bad_row_fails_the_file(server, adder, fields, line, code):
    content = "\n".join(["who,a,b", *DATA, line, *DATA, ""])
    reply = server.upload("/predict/file", content, model=adder, **fields)
    assert problem(reply, 422, "ine 5") == code


@pytest.mark.parametrize("place", [1, 4, 6], ids=["early", "inside", "last"])
@pytest.mark.parametrize(("line", "code", "column"), BAD_ROWS)
def test_a_skipped_row_says_why_in_its_place(server, adder, place, line, code, column):
    lines, expected = DATA * 2, SCORED * 2
    lines.insert(place, line)
    expected.insert(place, code)
    rows = scored_rows(server, adder, "\n".join(["who,a,b", *lines, ""]), on_error="skip")
    assert outcomes(rows) == expected
    assert rows[place]["who"] == "dee"
    if column:
        assert column in re.findall(r"\w+", rows[place]["warnings"])


def test_skipping_leaves_the_other_rows_and_their_warnings_alone(server, adder):
    good = ["ann,1,1", "bob,,3", "cy,4,NA"]
    alone = scored_rows(server, adder, "\n".join(["who,a,b", *good]))
    content = "\n".join(["who,a,b", good[0], "dee,many,", *good[1:]])
    first, skipped, *rest = scored_rows(server, adder, content, on_error="skip")
    assert outcomes([skipped]) == ["invalid_value"]
    assert skipped["a"] == "many"
    assert outcomes([first, *rest]) == outcomes(alone)
    assert [row["warnings"] for row in (first, *rest)] == ["", "imputed: a", "imputed: b"]


def test_skipping_covers_dates_and_whole_blocks_of_bad_rows(small_blocks):
    ref = trained(small_blocks, shifts(INSTANTS), **EXACT)
    days = ["2024-01-13"] * 100 + ["2024-02-30"] * 200 + ["2024-01-15"] * 100
    content = table("at,other", [(day, scattered(i)) for i, day in enumerate(days)])
    rows = scored_rows(small_blocks, ref, content, on_error="skip")
    assert outcomes(rows) == [10.5] * 100 + ["invalid_value"] * 200 + [0.5] * 100


def test_skipping_hides_no_fault_of_the_whole_file(server, adder):
    reply = server.upload("/predict/file", "a,c\n1,2\n3,4\n", model=adder, on_error="skip")
    assert problem(reply, 422, "'b'") == "missing_feature"


def test_on_error_is_fail_or_skip(server, adder):
    reply = server.upload("/predict/file", SUMS, model=adder, on_error="ignore")
    problem(reply, 422, "on_error", "skip")
