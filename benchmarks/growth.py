"""Ten times the rows, and a very wide category."""

from functools import partial

from benchmarks.big_table import big_csv, settle, timed
from benchmarks.harness import Row, alternate
from benchmarks.pipeline import server_peak
from benchmarks.servers import fitserve
from benchmarks.tables import synthetic

ROOMY = {"max_upload_mb": 4096}


def run():
    files = synthetic(10_000_000, ""), synthetic(1_000_000, "")
    with fitserve(core=None, **ROOMY) as ours:
        settle(ours.process)
        large, small = alternate(
            {f: partial(timed, partial(f.train, ours, "logistic")) for f in files}
        ).values()
    yield Row(
        "10M rows, upload to metrics", "10 × the 1M-row figure", large, 10 * small, "s", 10 / 12
    )
    large, small = (server_peak(file, ROOMY) for file in files)
    yield Row("10M rows, peak memory", "10 × the 1M-row figure", large, 10 * small, "MB", 1)
    wide = server_peak(
        files[1]._replace(path=big_csv(1_000_000, (3, 5, 8, 12, 5000))), max_levels=5000
    )
    yield Row("1M rows with 5,000 levels, peak memory", "", wide, 2048, "MB", 1)
