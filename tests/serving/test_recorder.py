"""What a process holds for a database that is down is bounded, and the rest is counted."""

from unittest.mock import Mock

from app.errors import Unavailable
from app.monitoring import DROPPED_ANSWERS
from app.serving import recorder
from app.storage.batches import append_rows


def test_answers_past_the_buffer_are_dropped_and_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_ANSWER_BYTES", 1_500_000)
    log = Mock(add_answers=Mock(side_effect=Unavailable("database_unavailable", "")))
    append_rows(tmp_path / "answers", (("m:1", str(i), 0.0, "0.5") for i in range(25_000)))
    before, held = DROPPED_ANSWERS._value.get(), recorder.Recorder(log)
    assert held.store_answers(tmp_path / "answers") == 15_000
    assert DROPPED_ANSWERS._value.get() - before == 15_000
    stored = []
    log.add_answers = stored.extend
    held.close()
    assert [answer[1] for answer in stored] == list(map(str, range(10_000)))
