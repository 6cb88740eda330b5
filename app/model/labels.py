"""Class labels, whatever their type and spelling."""

from collections.abc import Iterable

from app.model.arrays import Label
from app.model.values import MISSING_WORDS, level_key

# Unlike in a number column, "None" can be a label.
NO_LABEL = {"?", "-", "na", "n/a", "nan", "null", "<na>", *(w for w in MISSING_WORDS if "#" in w)}


def label_text(label: Label) -> str:
    """A label where it has to be text, such as a JSON key."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def no_label_words(classes: Iterable[str]) -> tuple[str, ...]:
    """What means "no target" beside these classes."""
    return tuple(sorted(NO_LABEL - set(map(level_key, classes))))
