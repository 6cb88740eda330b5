"""Runs the named benchmarks, or all of them, and rewrites their rows in docs/performance.md."""

import importlib
import os
import re
import sys

NAMES = ["serving"]

# Set before numpy loads. The first two would pin OpenBLAS to a slow kernel.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ |= {
    "DO_NOT_TRACK": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "BENTOML_DO_NOT_TRACK": "True",
}


def main():
    from benchmarks.harness import ROOT, WORK

    WORK.mkdir(exist_ok=True)
    page = ROOT / "docs" / "performance.md"
    for name in sys.argv[1:] or NAMES:
        lines = [f"| **{name.capitalize()}** | | | | | |"]
        for row in importlib.import_module(f"benchmarks.{name}").run():
            lines.append(row.markdown())
            print(lines[-1], flush=True)
        section = re.compile(rf"{re.escape(lines[0])}\n(\| [^*].*\n)*")
        page.write_text(section.sub("\n".join(lines) + "\n", page.read_text()))


if __name__ == "__main__":
    main()
