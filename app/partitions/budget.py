"""How a worker's memory is shared out among a table, its partitions and its samples."""

from dataclasses import dataclass

from joblib import cpu_count

from app.settings import MB, Limits

PLAIN, FLEXIBLE = 3.3, 9.0
"""What a fit in memory needs, in multiples of the table's size: a linear one; trees or curves."""
_BESIDE_THE_TABLE = 300 * MB
_SHARE = 0.85
"""Freed memory isn't handed back at once."""
_LEAST, _LARGEST_PARTITION = 32 * MB, 64 * MB
_FEWEST_SAMPLED_ROWS, _FEWEST_ROWS = 1000, 100
_ROWS_TO_PLAN_BY, _ROWS_TO_START_FROM = 100_000, 300_000


@dataclass(frozen=True)
class Budget:
    bytes: float

    @classmethod
    def of(cls, limits: Limits, worker_bytes: float) -> "Budget":
        if limits.table_memory_mb:
            return cls(limits.table_memory_mb * MB)
        return cls(
            max(
                min(_SHARE * (worker_bytes - _BESIDE_THE_TABLE), 3 * limits.max_matrix_mb * MB),
                _LEAST,
            )
        )

    @property
    def _partition_bytes(self) -> float:
        return min(self.bytes / 24, _LARGEST_PARTITION)

    def for_reading(self, limits: Limits) -> Limits:
        """Each block has a fixed cost, so they are twice as large where a partition holds that."""
        if 2 * limits.block_bytes > self._partition_bytes:
            return limits
        return limits.model_copy(update={"block_kb": 2 * limits.block_kb})

    def partition_rows(self, row_bytes: float) -> int:
        return max(int(self._partition_bytes / row_bytes), _FEWEST_ROWS)

    @property
    def at_once(self) -> int:
        """Partitions. Each is held in several forms while it is worked on."""
        return int(min(cpu_count(), self.bytes / (10 * self._partition_bytes)))

    def planning_rows(self, row_bytes: float) -> float:
        return min(max(self.bytes / (20 * row_bytes), _FEWEST_SAMPLED_ROWS), _ROWS_TO_PLAN_BY)

    def working_rows(self, row_bytes: float, has_trees: bool) -> float:
        """Trees learn from this sample alone, so they get the largest that fits."""
        rows = max(self.bytes / (FLEXIBLE * row_bytes), _FEWEST_SAMPLED_ROWS)
        return rows if has_trees else min(rows, _ROWS_TO_START_FROM)
