"""Event streams share their polls."""

import asyncio
from collections import defaultdict
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

from app.api.events import job_events
from app.api.waits import JobWaits


def test_many_streams_cost_the_database_and_the_store_no_more_than_one():
    def jobs_at(progress):
        state = {"status": "running", "attempts": 1, "token": "t", "progress": progress}
        return {id: defaultdict(lambda: None, state, id=id) for id in "ab"}

    async def follow(events):
        return [await anext(events) for _ in range(3)]

    async def run():
        storage, waits = SimpleNamespace(store=store), JobWaits(jobs)
        services = SimpleNamespace(storage=storage, waits=waits, job=get, stopping=False)
        streams = [job_events(services, jobs_at(0)[id]) for id in "ab" * 20]
        return await asyncio.gather(*map(follow, streams))

    jobs = Mock(unfinished=Mock(side_effect=[jobs_at(step / 10) for step in range(1, 10)]))
    store, get = Mock(read=Mock(side_effect=FileNotFoundError)), AsyncMock()
    assert all(len(set(events)) == 3 for events in asyncio.run(run()))
    assert jobs.unfinished.call_count <= 4 and not get.called
    assert store.read.call_count == 2 * 3
