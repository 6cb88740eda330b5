"""Archives, Parquet and Arrow, and the files that are no table."""

import bz2
import gzip
import io
import pickle
import tarfile
import zipfile
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import dump_svmlight_file

from app.errors import Invalid, TooLarge
from app.settings import Limits
from tests.support.sources import read_cells

CSV = b"x,y\n1,a\n2,b\n"
FRAME = pd.DataFrame({"x": [1, 2], "y": pd.Categorical(["01", "2"])})


def saved(write, *arguments, **options):
    write(*arguments, file := io.BytesIO(), **options)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def write_stream(table, file):
    with pa.ipc.new_stream(file, table.schema) as stream:
        stream.write(table)


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("table.csv"))


@pytest.mark.parametrize(
    "members",
    [
        {"table.csv": CSV},
        {"data/": "", "data/t.csv": CSV, "__MACOSX/data/._t.csv": "\0", "data/.DS_Store": "\0"},
        {"README.md": "About", "table.csv.gz": gzip.compress(CSV)},
        {"t.xlsx": saved(pd.read_csv(io.BytesIO(CSV)).to_excel, engine="xlsxwriter", index=False)},
    ],
)
def test_a_zip_of_one_table(members):
    assert read_cells(zipped(members)).data == [("1", "a"), ("2", "b")]


def test_zips_that_are_refused():
    with pytest.raises(Invalid, match=r"several files: 'train\.csv', 'test\.csv'"):
        read_cells(zipped({"train.csv": CSV, "test.csv": CSV}))
    with pytest.raises(Invalid, match="no data rows"):
        read_cells(zipped({}))
    with pytest.raises(TooLarge, match="FITSERVE_MAX_UNPACKED_MB"):
        read_cells(zipped({"table.csv": CSV * 100_000}), Limits(max_unpacked_mb=1))
    locked = bytearray(zipped({"table.csv": CSV}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(Invalid, match="password"):
        read_cells(bytes(locked))


@pytest.mark.parametrize("block_kb", [0.001, 8192])
@pytest.mark.parametrize(
    ("content", "format"),
    [
        (saved(FRAME.to_parquet), "parquet"),
        (saved(FRAME.to_feather), "arrow"),
        (saved(FRAME.to_feather, compression="zstd"), "arrow"),
        (saved(write_stream, pa.table(FRAME)), "arrow"),
    ],
    ids=["parquet", "feather", "zstd", "stream"],
)
def test_typed_formats(content, format, block_kb):
    cells = read_cells(content, Limits(block_kb=block_kb))
    assert cells.rows == {1: (1, "01"), 2: (2, "2")}
    assert (cells.source.detected, cells.source.categorical) == ({"format": format}, {"y"})


def periods(frequency):
    return pd.PeriodIndex(["2024-05-15", None], freq=frequency)


def noon(zone):
    return pd.DatetimeIndex(["2024-05-15 12:00", None], tz=zone).as_unit("ms")


@pytest.mark.parametrize("write", [pa.parquet.write_table, pa.feather.write_feather])
@pytest.mark.parametrize(
    ("column", "text"),
    [
        (periods("Y"), "2024-01-01 00:00:00.000000"),
        (periods("Q"), "2024-04-01 00:00:00.000000"),
        (periods("M"), "2024-05-01 00:00:00.000000"),
        (periods("W"), "2024-05-13 00:00:00.000000"),
        (periods("D"), "2024-05-15 00:00:00.000000"),
        (pd.arrays.IntervalArray.from_tuples([(0.5, 1.5), None], closed="left"), "[0.5, 1.5)"),
        (noon("+05:30"), "2024-05-15 12:00:00.000+05:30"),
        (noon("-03:30"), "2024-05-15 12:00:00.000-03:30"),
        (noon("Asia/Tokyo"), "2024-05-15 12:00:00.000+09:00"),
        (["réd".encode(), None], "réd"),
        ([b"\xff", None], "\\xff"),
    ],
)
def test_unusual_types_become_text(write, column, text):
    content = saved(write, pa.table(pd.DataFrame({"x": column, "y": [1, 2]})))
    assert read_cells(content).data == [(text, 1), (None, 2)]


def test_sql_intervals_leave_the_other_columns(tmp_path):
    duckdb.sql("select interval 3 day as x, 1 as y").write_parquet(str(path := tmp_path / "t"))
    cells = read_cells(path.read_bytes())
    assert (cells.data, list(cells.source.unreadable)) == ([(None, 1)], ["x"])


@pytest.mark.parametrize("write", [pa.parquet.write_table, pa.feather.write_feather])
@pytest.mark.parametrize(
    "column",
    [
        pa.array(periods("Q-MAR").array),
        pa.array([Decimal("1.5")] * 2, pa.decimal256(50, 2)),
        pa.array([1, 2], pa.timestamp("ms", "Mars/Base")),
    ],
)
def test_an_unreadable_column_leaves_the_others(write, column):
    cells = read_cells(saved(write, pa.table({"x": column, "y": [1, 2]})))
    assert cells.data == [(None, 1), (None, 2)]
    assert list(cells.source.unreadable) == ["x"]
    assert "Column 'x'" in cells.source.unreadable["x"].detail


FOREIGN = [
    ("ARFF", b"% Iris\n%\n\n@RELATION iris\n@ATTRIBUTE x REAL\n@DATA\n1\n"),
    ("libsvm", saved(dump_svmlight_file, np.eye(3), [1, -1, 1])),
    ("libsvm", b"+1 1:0.70 2:1 4:-0.32 \n-1 1:0.58 3:1 \n"),
    ("Stata", saved(FRAME.to_stata)),
    ("Stata", saved(FRAME.to_stata, version=118)),
    ("SPSS", b"$FL2@(#) IBM SPSS STATISTICS" + bytes(99)),
    ("R data", gzip.compress(b"X\n\0\0\0\3" + bytes(99))),
    ("pickle", pickle.dumps(FRAME)),
    ("NumPy", saved(lambda file: np.save(file, np.eye(3)))),
    ("HTML", FRAME.to_html().encode("utf-16")),
    ("an image", saved(Figure().savefig, format="png")),
    ("an image", saved(Figure().savefig, format="jpeg")),
    ("PDF", saved(Figure().savefig, format="pdf")),
    ("Word", zipped({"[Content_Types].xml": "", "word/document.xml": ""})),
    ("bzip2", bz2.compress(CSV)),
    ("tar", saved(write_tar)),
    ("within archives", gzip.compress(gzip.compress(gzip.compress(CSV)))),
    ("binary data", np.random.default_rng(0).bytes(5000)),
]


@pytest.mark.parametrize(("name", "content"), FOREIGN, ids=[name for name, _ in FOREIGN])
def test_other_files_are_refused_by_name(name, content):
    with pytest.raises(Invalid, match=f"This is .*{name}.* Send the table as CSV"):
        read_cells(content)


@pytest.mark.parametrize("start", ["PAR1,y", "BMI,y", "FEA1\ty", "% fat,y", "1 12:30"])
def test_a_table_may_start_like_another_format(start):
    assert [len(row) for row in read_cells(f"{start}\n" * 2, header=False).data] == [2, 2]


def test_an_arrow_stream_that_is_cut_short():
    table = pa.table({"a": [1, 2, 3]})
    with pa.ipc.new_stream(file := io.BytesIO(), table.schema) as stream:
        stream.write(table)
    with pytest.raises(Invalid, match="cut short"):
        read_cells(file.getvalue()[:-20])


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize("place", [50, -4], ids=["content", "offset"])
def test_a_zip_with_a_wrong_byte(method, place):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.csv", "a,b\n" + "".join(f"{i},{i * i}\n" for i in range(200)))
    content = bytearray(file.getvalue())
    content[place] ^= 0x55
    with pytest.raises(Invalid, match="damaged"):
        read_cells(bytes(content))
