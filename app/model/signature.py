"""The columns that a model reads, and the step from their cells to its inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.model.arrays import Inputs, Ints
from app.model.fields import FIELDS, CategoryField, Cells, Field, TextField
from app.model.saving import as_data


class Fault(NamedTuple):
    """The cells of one column that can't be read."""

    field: Field
    rows: Ints


@dataclass(frozen=True)
class Signature:
    features: tuple[Field, ...]
    target: Field
    """For classes, a category whose levels are the classes, in their order."""
    group: Field | None = None
    """It has no levels, since they would be a list of the training file's ids."""
    headerless_width: int | None = None
    """The columns of a training file that had no names, by which they were known by place."""
    weight: Field | None = None
    exposure: str | None = None
    """The feature that has no terms, since it multiplies the mean as it is."""

    @cached_property
    def names(self) -> list[str]:
        return [field.name for field in self.features]

    @cached_property
    def numbers(self) -> list[Field]:
        """The columns of `Inputs.numbers`: numbers, dates, times and durations."""
        return [field for field in self.features if field.dtype is np.float64]

    @cached_property
    def categories(self) -> list[CategoryField]:
        """The columns of `Inputs.levels`."""
        return [field for field in self.features if isinstance(field, CategoryField)]

    @cached_property
    def texts(self) -> list[TextField]:
        """The columns of `Inputs.texts`."""
        return [field for field in self.features if isinstance(field, TextField)]

    @cached_property
    def places(self) -> dict[str, int]:
        """Each feature's column in its array of `Inputs`."""
        arrays = self.numbers, self.categories, self.texts
        return {field.name: place for fields in arrays for place, field in enumerate(fields)}

    def read(self, columns: Mapping[str, Cells], rows: int) -> tuple[Inputs, list[Fault]]:
        """A bad cell is read as missing, and reported."""
        inputs = Inputs(
            np.empty((rows, len(self.numbers)), order="F"),
            np.empty((rows, len(self.categories)), np.int32, order="F"),
            np.empty((rows, len(self.texts)), object),
        )
        arrays = {array.dtype: array for array in inputs}
        faults = []
        for field in self.features:
            values, bad_rows = field.read_column(columns[field.name])
            arrays[np.dtype(field.dtype)][:, self.places[field.name]] = values
            if len(bad_rows):
                faults.append(Fault(field, bad_rows))
        return inputs, faults

    def columns(self, inputs: Inputs) -> list[NDArray[Any]]:
        """Each feature's values, in order."""
        arrays = (
            (self.numbers, inputs.numbers),
            (self.categories, inputs.levels),
            (self.texts, inputs.texts),
        )
        by_name = {x.name: array[:, i] for fields, array in arrays for i, x in enumerate(fields)}
        return [by_name[name] for name in self.names]

    def respelled(self, change: Callable[[Field], Field]) -> Self:
        """For a file or a request that spells some values in a way of its own."""
        return replace(
            self,
            features=tuple(map(change, self.features)),
            target=change(self.target),
            group=self.group and change(self.group),
            weight=self.weight and change(self.weight),
        )

    def to_data(self) -> dict[str, Any]:
        def saved(field: Field) -> dict[str, Any]:
            return {"kind": field.kind, **as_data(field)}

        return {
            "features": [saved(field) for field in self.features],
            "target": saved(self.target),
            "group": self.group and saved(self.group),
            "headerless_width": self.headerless_width,
            "weight": self.weight and saved(self.weight),
            "exposure": self.exposure,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        def loaded(saved: dict[str, Any]) -> Field:
            parts = dict(saved)
            return FIELDS[parts.pop("kind")](**parts)

        return cls(
            features=tuple(map(loaded, data["features"])),
            target=loaded(data["target"]),
            group=data["group"] and loaded(data["group"]),
            headerless_width=data["headerless_width"],
            weight=data["weight"] and loaded(data["weight"]),
            exposure=data["exposure"],
        )
