"""What a server costs at rest, what its first job pays for that, and a large catalogue."""

from functools import partial

from benchmarks.big_table import family_memory, settle, timed
from benchmarks.harness import Row, alternate
from benchmarks.servers import X, fitserve, keyed, mlserver, post, route, teach, train
from benchmarks.tables import PLAIN, synthetic


def at_rest(start):
    with start() as served:
        settle(served.process)
        return served.start_seconds, family_memory(served.process)


def first_job_s_delay():
    with fitserve(core=None) as ours:
        settle(ours.process)
        job = partial(train, ours, synthetic(500, "").path)
        return timed(job) - timed(job)


def alias_move(served, loaded):
    """In ms, once so many versions have answered."""
    for version in range(1, loaded + 1):
        served.answers(keyed(X[:1], f"m:{version}"))

    def there_and_back():
        for version in (1, 2):
            post(served, "/models/m/aliases/live", {"version": version}, "PUT")
            served.answers(keyed(X[:1], "m:live"))

    return 500 * alternate({"ours": partial(timed, there_and_back)}, 15)["ours"]


def run():
    starts = {"ours": fitserve, "MLServer": partial(mlserver, False)}
    starts[PLAIN] = partial(route, "plain_route")
    found = alternate({name: partial(at_rest, start) for name, start in starts.items()}, 1)
    for name in list(found)[1:]:
        yield Row("Start-up", name, found["ours"][0], found[name][0], "s")
        memory = found["ours"][1], found[name][1]
        yield Row("Idle memory", name, *memory, "MB", memory[1] / 200)  # that is, 200 MB
    delay = alternate({"ours": first_job_s_delay})["ours"]
    yield Row("The first job's extra time", "", delay, 1, "s", 1)
    with fitserve(core=None) as ours:
        teach(ours)
        for number in range(1, 1000):
            post(ours, "/models/m:1/versions", {"threshold": number / 1000})
        few, many = alias_move(ours, 10), alias_move(ours, 1000)
    yield Row("An alias move, with 1,000 models loaded", "with 10", many, few, "ms", 0.5)
