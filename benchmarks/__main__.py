"""Runs the named benchmarks, or all of them, and rewrites their rows in docs/performance.md."""

import importlib
import re
import sys

from benchmarks.harness import ROOT

NAMES = [
    *("accuracy", "additive", "serving", "rows", "trees", "models", "files", "unseen", "pipeline"),
    *("wide", "solvers", "descent", "checks", "fairness", "life", "footprint", "growth", "scale"),
]


def main():
    page = ROOT / "docs" / "performance.md"
    for name in sys.argv[1:] or NAMES:
        lines = [f"| **{name.capitalize()}** | | | | |"]
        for row in importlib.import_module(f"benchmarks.{name}").run():
            lines.append(row.markdown())
            print(lines[-1], row.verdict(), flush=True)
        section = re.compile(rf"{re.escape(lines[0])}\n(\| [^*].*\n)*")
        page.write_text(section.sub("\n".join(lines) + "\n", page.read_text()))


if __name__ == "__main__":
    main()
