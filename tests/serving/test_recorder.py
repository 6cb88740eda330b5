"""What a process holds of its predictions is bounded."""

import weakref
from unittest.mock import Mock

import numpy as np

from app.errors import Unavailable
from app.model.arrays import Inputs
from app.monitoring import DROPPED_ANSWERS
from app.serving import recorder
from app.serving.traffic import Predicted
from app.storage.batches import append_rows
from tests.support.machine import until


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


def test_many_cells_are_let_go_of_without_waiting_for_the_next_round(monkeypatch):
    monkeypatch.setattr(recorder, "_SECONDS", 3600)
    held, predictor = recorder.Recorder(Mock()), Mock(model=Mock(reference=None))
    inputs = Inputs(np.zeros((10_000, 30)), np.zeros((10_000, 0), np.int32))
    numbers = weakref.ref(inputs.numbers)
    held.add(Predicted(predictor, inputs, np.zeros((10_000, 1)), None, 0.0))
    del inputs
    assert until(lambda: numbers() is None)
    held.close()
