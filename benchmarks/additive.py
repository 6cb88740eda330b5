"""How good the additive model is, and how long it takes, beside stock trees and EBM."""

from statistics import geometric_mean

from benchmarks.accuracy import SEEDS, STOCK, by_seed, relative_to_stock, tables, theirs
from benchmarks.harness import Row
from benchmarks.servers import fitserve
from tests.support.tables import read

MOST_ROWS_FOR_EBM = 5000


def run():
    with fitserve(core=None) as served:
        found = by_seed(served, model_type="additive")
    yield Row("Mean relative loss", STOCK, geometric_mean(relative_to_stock(found)), 1, "", 1)
    small = {i: x for i, x in enumerate(tables()) if len(read(x.path)) <= MOST_ROWS_FOR_EBM}
    ebm, found = theirs("ebm", small.values(), SEEDS[0]), found[0, list(small)]
    loss = geometric_mean(found[:, 0] / ebm[:, 0])
    yield Row("Mean relative loss, first split", "EBM", loss, 1, "")
    yield Row(
        f"The {len(small)} smaller tables", "EBM", found[:, 1].sum(), ebm[:, 1].sum(), "s", 30
    )
