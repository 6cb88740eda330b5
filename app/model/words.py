"""The words of a text: one rule for training and for serving."""

import re

from app.model.values import folded

UNSPACED = "\u0e01-\u0edf\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
"""Thai, Lao, Japanese and Chinese, which put no spaces between words."""
MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0df3"
"""Accents and vowel signs, which `\\w` would end a word at."""
_WORD = re.compile(rf"[\w{MARKS}]{{2,}}")
_RUN = re.compile(f"[{UNSPACED}]+")
_LONGEST = 40


def words_of(text: str) -> list[str]:
    """As scikit-learn finds them, but a script without spaces gives its pairs of characters."""
    text = folded(text)
    runs = [] if text.isascii() else _RUN.findall(text)
    words = _WORD.findall(_RUN.sub(" ", text) if runs else text)
    pairs = [run[i : i + 2] for run in runs for i in range(max(len(run) - 1, 1))]
    return [word for word in words if len(word) <= _LONGEST] + pairs
