"""Tells what a file is by its first bytes."""

import re
from pathlib import Path
from typing import Literal

from app.errors import Invalid

Kind = Literal[
    "gzip", "zip", "xls", "parquet", "arrow", "arrow_stream", "json_array", "json_lines", "text"
]
FORMATS = "CSV, TSV, space-separated text, JSON records, Parquet, Arrow, xlsx, xls or ods"

_JSON_ARRAY, _JSON_OBJECT = rb"\s*\[\s*[{\[\]]", rb'\s*\{\s*"'
_BINARY = rb"[\x00-\x08\x0e-\x1f\xff]"  # after letters that could also begin a column's name
_READABLE: dict[Kind, bytes] = {
    "gzip": rb"\x1f\x8b",
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1" + _BINARY,
    "arrow": rb"ARROW1\x00",
    "arrow_stream": rb"\xff\xff\xff\xff",
    "json_array": _JSON_ARRAY,
    "json_lines": _JSON_OBJECT,
}
_FOREIGN = {
    "an ARFF file": rb"(?i)(\s|%.*\n)*@relation\s",
    # A label and index:value pairs, which aren't all times of day.
    "a libsvm file": rb"(#.*\n)*(?=.* \d+:(?![0-5]\d\s))[-+.,\d]+( +(qid|\d+):[-+.\deE]+)+\s*[\n#]",
    "a Stata file": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    "an SPSS file": rb"\$FL[23]",
    "a SAS file": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
    "an R data file": rb"(RDX[23]\n)?X\n\x00\x00\x00",
    "a MATLAB or HDF5 file": rb"MATLAB \d\.\d MAT-file|\x89HDF",
    "a NumPy or pickle file": rb"\x93NUMPY|\x80[\x02-\x05]",
    "an SQLite database": rb"SQLite format 3\x00",
    "an Avro file": rb"Obj\x01",
    "a Feather file of version 1": rb"FEA1" + _BINARY,
    "an HTML or XML document": rb"(?i)\s*<(\?xml|!doctype|html|table)\b",
    "a PDF or RTF document": rb"%PDF-\d|\{\\rtf",
    "an image": rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF.{4}WEBP|BM.{4}\x00{4}",
    "a bzip2, xz or zstd archive": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "a tar, 7z or RAR archive": rb"(?s).{257}ustar(\x00|  \x00)|7z\xbc\xaf|Rar!\x1a",
}
_JSON_UNDER_A_NOTE = rb"(\s*(//|#|```).*\n)+(%b|%b)" % (_JSON_ARRAY, _JSON_OBJECT)


def file_kind(path: Path) -> Kind:
    """Refuses, by name, the formats that can't be read."""
    with path.open("rb") as file:
        start = file.read(2**14)
    for kind, signature in _READABLE.items():
        if re.match(signature, start):
            return kind
    for name, signature in _FOREIGN.items():
        if re.match(signature, start):
            raise not_a_table(name)
    if re.match(_JSON_UNDER_A_NOTE, start):
        detail = "This JSON has a comment or a code fence above it. Remove that."
        raise Invalid("unreadable_file", detail)
    return "text"


def not_a_table(what: str) -> Invalid:
    detail = f"This is {what}, which fitserve can't read. Send the table as {FORMATS}."
    return Invalid("unreadable_file", detail)
