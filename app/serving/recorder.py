"""Takes predictions from the request's path, and stores their counts and answers behind it."""

import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from app.errors import Unavailable
from app.model.arrays import Ints
from app.monitoring import DROPPED_ANSWERS, DROPPED_COUNTS, PREDICTED_ROWS
from app.serving.predictor import Predictor
from app.serving.traffic import Predicted, answers_of, counts_of
from app.storage.batches import BATCH_ROWS, read_batches
from app.storage.handles import Answer
from app.storage.traffic import HOUR, TrafficLog

log = logging.getLogger(__name__)
_SECONDS = 0.3
_COUNT_SECONDS = 5
_MOST_ANSWER_BYTES = 2**26
_BYTES_BESIDE_TEXTS = 200
_MOST_HELD_CELLS = 2**18
"""More are counted at once. Else they would need new memory, which costs more than scoring."""
_MOST_SLOTS = 2**22
_ANSWERS_IN_A_MOMENT = 30_000
"""More than this, waiting, would take too long to store for the promise about a crash."""


class Recorder:
    """One thread counts, so that predictions are let go of even while the other waits to store."""

    def __init__(self, traffic: TrafficLog) -> None:
        self._traffic = traffic
        self._predicted: deque[Predicted] = deque()
        self._counts: dict[tuple[str, int], Ints] = {}
        self._answers: deque[Answer] = deque()
        self._answer_bytes = 0
        self._taken = self._settled = 0  # answers; each is changed by one thread at a time
        self._is_failing = False
        self._gathering, self._storing = threading.RLock(), threading.Lock()
        self._closed, self._has_answers = threading.Event(), threading.Event()
        self._held_cells, self._has_many_cells = 0, threading.Event()
        self._counts_due = 0.0
        for name, step in (("counter", self._count_step), ("recorder", self._store_step)):
            threading.Thread(target=self._repeat, args=[step], name=name, daemon=True).start()

    def add(self, predicted: Predicted) -> None:
        PREDICTED_ROWS.inc(len(predicted.outputs))
        self._predicted.append(predicted)
        self._held_cells += predicted.inputs.numbers.size + predicted.inputs.levels.size
        if self._held_cells > _MOST_HELD_CELLS:
            self._has_many_cells.set()
        if predicted.ids:
            self._taken += len(predicted.ids)

    @property
    def is_behind(self) -> bool:
        """Whether answers come faster than a working database takes them."""
        return self._taken - self._settled > _ANSWERS_IN_A_MOMENT and not self._is_failing

    def add_counts(self, ref: str, rows: int, counts: Ints | None) -> None:
        """Those that a worker made."""
        PREDICTED_ROWS.inc(rows)
        self._keep_for_this_hour(ref, counts)

    def store_answers(self, path: Path) -> int:
        """Those that a worker wrote. Returns how many neither database nor buffer took."""
        dropped, is_failing = 0, self._is_failing
        for batch in read_batches(path):
            if not is_failing:
                with suppress(Unavailable):
                    self._traffic.add_answers(batch)
                    continue
            is_failing = True
            with self._gathering:
                self._settled -= len(batch)
                dropped += self._queue(batch)
        return dropped

    def gather(self) -> None:
        with self._gathering:
            by_model: dict[Predictor, list[Predicted]] = defaultdict(list)
            for _ in range(len(self._predicted)):
                by_model[(each := self._predicted.popleft()).predictor].append(each)
            for predictor, batch in by_model.items():
                self._queue(list(answers_of(batch)))
                self._keep_for_this_hour(predictor.ref, counts_of(batch))

    def flush(self) -> None:
        """Store all that this process holds. Raises Unavailable."""
        self.gather()
        self._store_answers()
        self._store_counts()

    def close(self) -> None:
        self._closed.set()
        self._has_many_cells.set()
        with suppress(Unavailable):
            self.flush()

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._closed.is_set():
            try:
                step()
            except Unavailable:
                self._closed.wait(1)
            except Exception:
                log.exception("Predictions could not be recorded")
                self._closed.wait(1)

    def _count_step(self) -> None:
        self._has_many_cells.wait(_SECONDS / 10 if self.is_behind else _SECONDS)
        self._held_cells = 0
        self._has_many_cells.clear()
        self.gather()

    def _store_step(self) -> None:
        self._has_answers.wait(1)
        self._has_answers.clear()
        self._store_answers()
        if time.monotonic() >= self._counts_due:
            self._counts_due = time.monotonic() + _COUNT_SECONDS
            self._store_counts()

    def _queue(self, answers: list[Answer]) -> int:
        """Returns how many it had no room for."""
        if self._answer_bytes > _MOST_ANSWER_BYTES:
            DROPPED_ANSWERS.inc(len(answers))
            self._settled += len(answers)
            return len(answers)
        if answers:
            self._answers += answers
            self._answer_bytes += _size_of(answers)
            self._has_answers.set()
        return 0

    def _keep_for_this_hour(self, ref: str, counts: Ints | None) -> None:
        if counts is not None:
            self._keep((ref, int(time.time() // HOUR)), counts)

    def _keep(self, key: tuple[str, int], counts: Ints) -> None:
        with self._gathering:
            if key in self._counts:
                self._counts[key] = self._counts[key] + counts
            elif sum(map(len, self._counts.values())) < _MOST_SLOTS:
                self._counts[key] = counts
            else:
                DROPPED_COUNTS.inc()

    def _store_answers(self) -> None:
        with self._storing:
            for _ in range(0, len(self._answers), BATCH_ROWS):
                with self._gathering:
                    batch = list(islice(self._answers, BATCH_ROWS))
                try:
                    self._traffic.add_answers(batch)
                except Unavailable:
                    self._is_failing = True
                    raise
                with self._gathering:
                    for _ in batch:
                        self._answers.popleft()
                    self._answer_bytes -= _size_of(batch)
                    self._settled += len(batch)
            self._is_failing = False

    def _store_counts(self) -> None:
        with self._storing:
            with self._gathering:
                counts, self._counts = self._counts, {}
            try:
                if counts:
                    self._traffic.add_counts(counts)
            except Unavailable:
                for key, slots in counts.items():
                    self._keep(key, slots)
                raise


def _size_of(answers: list[Answer]) -> int:
    return sum([len(id) + len(scores) + _BYTES_BESIDE_TEXTS for _, id, _, scores in answers])
