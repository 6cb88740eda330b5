"""Tables and files, and shortcuts to read them and train on them."""

import io
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import xlsxwriter

from app.settings import Limits
from app.tables.formats.opening import open_source
from app.tables.options import ReadOptions
from app.tables.table import gathered, typed
from app.training.counts import by_cases
from app.training.plan import make_plan
from app.training.previous import Previous
from app.training.progress import Progress
from app.training.spec import TrainSpec
from app.training.train import train


def _as_csv(table):
    """pandas takes a second for a million floats, so Polars writes a large frame of plain types."""
    is_plain = all(kind.kind in "fib" or kind == "str" for kind in table.dtypes)
    if table.size < 20_000 or not (is_plain and table.columns.is_unique):
        return table.to_csv(index=False)
    flags = dict.fromkeys(table.select_dtypes(bool), str)
    return pl.from_pandas(table.astype(flags).rename(columns=str)).write_csv()


def as_bytes(table):
    if isinstance(table, pd.DataFrame):
        table = _as_csv(table)
    if isinstance(table, Path):
        return table.read_bytes()
    return table.encode() if isinstance(table, str) else table


def read(table, limits=None, **options):
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(as_bytes(table))
        options = ReadOptions.parse(options)
        with open_source(path, options, limits or Limits()) as source:
            return typed(gathered(source, options))


def linear_unless_asked(fields):
    """Comparing models takes a second, so only the tests that name a model type get `auto`."""
    is_asked = fields.keys() & {"model_type", "hyperparameters", "search"}
    return fields if is_asked else fields | {"hyperparameters": {"penalty": "l2"}}


def plan(table, target="y", read_options=None, **fields):
    spec = TrainSpec.parse({"target": target, **linear_unless_asked(fields)})
    return by_cases(make_plan(read(table, **read_options or {}), spec, Limits(), Previous()))


def fit(table, target="y", **fields):
    """Train in this process."""
    return train(plan(table, target, **fields), Progress())


def estimates(trained):
    return np.array([term["estimate"] for term in trained.report["coefficients"]["terms"]])


def codes(findings):
    return {each["code"]: each["columns"] for each in findings}


def frame(x, y):
    return pd.DataFrame(x, columns=[f"x{i}" for i in range(x.shape[1])]).assign(y=y)


def classes_frame(rows=300, columns=4, classes=2, seed=0, strength=1.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    scores = x @ random.normal(size=(columns, classes)) * strength
    return frame(x, (scores + random.gumbel(size=scores.shape)).argmax(axis=1))


def churn_frame(rows=400, seed=0):
    random = np.random.default_rng(seed)
    age, plans = random.integers(18, 80, rows), random.choice(["basic", "pro", "team"], rows)
    spend = random.normal(50, 15, rows).round(2)
    score = (45 - age) / 12 + (plans == "basic") + (spend - 50) / 30 - 1
    churn = np.where(score + random.logistic(size=rows) > 0, "yes", "no")
    return pd.DataFrame({"age": age, "plan": plans, "spend": spend, "churn": churn})


def cells(table, **options):
    return [tuple(row.values()) for row in read(table, **options).describe()["preview"]]


def types(table, **options):
    return [column.type for column in read(table, **options).columns.values()]


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in rows.items():
                sheet.write_row(place, row)
    return file.getvalue()


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()
