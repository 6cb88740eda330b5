"""The server's package, imported under a private name.

Its own name, `app`, is also that of many a user's module, which may be imported before ours or
after it. So the name stays theirs, and only inside our modules does `app` mean our package.
"""

import builtins
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

ROOT = Path(__file__).parents[1]
"""Holds both packages, in a clone and once installed."""
_PREFIX = "_fitserve_"


def server_module(name: str) -> Any:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    return import_module(_PREFIX + name)


def _import(name: str, *arguments: Any, **options: Any) -> ModuleType:
    is_ours = name.partition(".")[0] == "app"
    return builtins.__import__(_PREFIX + name if is_ours else name, *arguments, **options)


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        super().exec_module(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != f"{_PREFIX}app":
            return None
        place = ROOT.joinpath(*name.removeprefix(_PREFIX).split("."))
        file = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        if not file.exists():
            return None
        return spec_from_file_location(name, file, loader=_Loader(name, str(file)))


_FINDER = _Finder()
