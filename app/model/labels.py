"""Class labels, whatever their type and spelling."""

from app.model.arrays import Label
from app.model.values import MISSING_WORDS, level_key

# Unlike in a number column, "None" and "-" can be labels.
NO_LABEL = {"", "?", "na", "n/a", "nan", "null", "<na>", *(w for w in MISSING_WORDS if "#" in w)}


def label_text(label: Label) -> str:
    """A label where it has to be text, such as a JSON key."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def find_class(label: Label, classes: list[Label]) -> int | None:
    keys = [level_key(label_text(each)) for each in classes]
    key = level_key(label_text(label))
    return keys.index(key) if key in keys else None
