"""More real tables, with the default model and a linear one. No work went into the last three."""

from benchmarks.rows import beside_a_plain_route
from benchmarks.servers import fitserve
from benchmarks.tables import from_r


def run():
    tables = (
        from_r("Caravan", "ISLR/Caravan", "Purchase", True),
        from_r(
            "hotel rates", "modeldata/hotel_rates", "avg_price_per_room", False, ["arrival_date"]
        ),
        from_r("TV16", "stevedata/TV16", "votetrump", True, ["uid"]),
        from_r("Chem97", "mlmRev/Chem97", "gcsescore", False, ["student", "gcsecnt"]),
        from_r("NESARC", "stevedata/nesarc_drinkspd", "sex", True, ["idnum"]),
        from_r(
            "labsup", "wooldridge/labsup", "worked", True, ["weeks", "hours", "labinc", "faminc"]
        ),
    )
    with fitserve(core=None) as ours:
        for table in tables:
            for model_type in ("logistic" if table.has_classes else "linear", "auto"):
                yield table.training(ours, model_type, rounds=1)
            yield table.scoring(ours, "auto", rounds=2)
        ours.process.cpu_affinity([0])
        for table in tables:
            for count in (1, 1000):
                yield beside_a_plain_route(ours, table, "auto", count, rounds=1)
