"""Where the page and the bundled examples lie."""

from pathlib import Path

STATIC = Path(__file__).parent / "static"
_INSTALLED = STATIC.parents[1] / "examples"
EXAMPLES = _INSTALLED if _INSTALLED.exists() else STATIC.parents[2] / "examples"
