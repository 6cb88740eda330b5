"""What a model does alike, on a server or here."""

import io
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, NamedTuple, TypeVar, Unpack, overload

from fitserve import tables
from fitserve.errors import FitserveError, FitserveWarning
from fitserve.options import Json, PredictOptions
from fitserve.tables import FilePath, Frame, Table, Upload

if TYPE_CHECKING:
    import polars as pl

AnyFrame = TypeVar("AnyFrame", bound=Frame)
_UNREMARKABLE = ("imputed", "renamed_columns")


class Scored(NamedTuple):
    version: str
    findings: list[Json]
    content: Iterable[bytes]


class Predicting(ABC):
    ref: str
    _part_bytes: float = tables.PART_MB * 2**20

    @abstractmethod
    def _score(self, upload: Upload, fields: Json) -> AbstractContextManager[Scored]:
        """As POST /predict/file."""

    @abstractmethod
    def _answer(self, body: Json) -> Json:
        """As POST /predict."""

    @overload
    def predict(self, table: FilePath, /, **options: Unpack[PredictOptions]) -> "pl.DataFrame": ...

    @overload
    def predict(self, table: AnyFrame, /, **options: Unpack[PredictOptions]) -> AnyFrame: ...

    def predict(self, table: Table, /, **options: Unpack[PredictOptions]) -> Any:
        """`prediction`, each `probability_<class>` and `warnings`, in a frame like the given one.

        For a path it is a Polars frame, with the file's own columns first.
        """
        import polars as pl

        from fitserve.frames import like

        is_file = isinstance(table, str | os.PathLike)
        fields: Json = {"model": self.ref, "format": "parquet", **options}
        if not is_file:
            fields["keep_rows"] = True
        parts: list[pl.DataFrame] = []
        for upload in tables.in_parts(table, self._part_bytes):
            try:
                with self._score(upload, fields) as scored:
                    answers = pl.read_parquet(io.BytesIO(b"".join(scored.content)))
            except FitserveError as error:
                if parts:
                    error.add_note(f"That is after the first {sum(map(len, parts)):,} rows.")
                raise
            fields["model"] = scored.version  # an alias may move between two parts
            for each in scored.findings:
                if each["code"] not in _UNREMARKABLE:
                    warnings.warn(each["message"], FitserveWarning, stacklevel=2)
            parts.append(answers if is_file else answers[:, answers.columns.index("prediction") :])
        return parts[0] if is_file else like(table, pl.concat(parts))

    def predict_file(
        self,
        table: Table,
        output: FilePath | BinaryIO,
        /,
        format: Literal["csv", "parquet"] | None = None,
        **options: Unpack[PredictOptions],
    ) -> list[Json]:
        """Write the table with its predictions, as CSV or by `output`'s suffix. Gives findings."""
        if isinstance(output, str | os.PathLike):
            output = Path(output).expanduser()
            format = format or ("parquet" if output.suffix == ".parquet" else "csv")
        fields = {"model": self.ref, "format": format, **options}
        with (
            self._score(tables.whole(table), fields) as scored,
            _replacing(output) if isinstance(output, Path) else nullcontext(output) as file,
        ):
            file.writelines(scored.content)
        return scored.findings

    def predict_rows(
        self,
        rows: Sequence[Mapping[str, Any] | Sequence[Any]],
        /,
        threshold: float | None = None,
        explain: bool | None = None,
        interval: float | None = None,
        ids: Iterable[str | int] | None = None,
    ) -> Json:
        """The reply of /predict. It is the quick way for a few rows."""
        asked = {"threshold": threshold, "explain": explain, "interval": interval, "ids": ids}
        return self._answer({"model": self.ref, "rows": rows, **asked})


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """The file is whole or as it was, even if the connection is lost."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
