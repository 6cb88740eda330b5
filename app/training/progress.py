"""How far a job has come. Training writes here, and another thread may read at any time."""

from collections.abc import Callable
from dataclasses import dataclass, field

from app.results.cards import Trial
from app.results.reports import Epoch


@dataclass
class Progress:
    stage: str = "reading"
    share: float = 0.0
    epochs: list[Epoch] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)

    def enter(self, stage: str, start: float, end: float) -> Callable[[float], None]:
        """Begin a stage. Call the result with the share of it that is done."""

        def advance(share: float) -> None:
            self.stage, self.share = stage, start + share * (end - start)

        advance(0)
        return advance
