"""What a user asks to be trained."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from app.errors import Invalid, quoted, suggestion
from app.inputs import Options
from app.learners.base import Task
from app.learners.registry import LEARNERS, check_names, make_learner

MODEL_TYPES = ["auto", *LEARNERS]


def _safe_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise ValueError("use up to 64 letters, digits, '_', '-' and '.', the first no sign")
    return name


def _known_type(name: str) -> str:
    if name not in MODEL_TYPES:
        raise ValueError(f"it is no model type. {suggestion(name, MODEL_TYPES).rstrip('.')}")
    return name


Name = Annotated[str, AfterValidator(_safe_name)]
Threshold = Annotated[float, Field(ge=0, le=1)]


class TrainSpec(Options):
    target: str
    """The column to predict. A file without a header has `column_1`, `column_2`, …"""
    model_type: Annotated[str, AfterValidator(_known_type)] = Field(
        "auto", json_schema_extra={"enum": [*MODEL_TYPES]}
    )
    """`auto` is `logistic` for two classes, `softmax` for more, and ridge for a number."""
    task: Task | None = None
    """Needed only for a target of 3 to 20 whole numbers, which could be either."""
    hyperparameters: dict[str, Any] = {}
    """Such as `{"C": 10}`. The schemas named after the model types list them."""
    name: Name | None = None
    """An existing name gets its next version. By default, the file's name and a random suffix."""
    features: list[str] | None = None
    """The columns to learn from. By default, all but ids and free text."""
    exclude: list[str] = []
    """Columns to leave out."""
    test_size: float = Field(0.2, ge=0, lt=1)
    """The share of rows held out for the metrics. 0 trains on every row."""
    random_state: int = Field(0, ge=0, lt=2**32)
    """Picks the rows that scikit-learn's `train_test_split` picks."""
    stratify: bool | None = None
    """Keep each class's share on both sides of the split. On by default for classes."""
    group_by: str | None = None
    """Rows that share this column's value stay on one side of every split. By default, an id
    column that repeats; `none` turns that off."""
    split_by: str | None = None
    """Hold out the latest rows by this number or date column."""
    max_levels: int = Field(100, ge=1, le=10**6)
    """A category's rarer levels are pooled."""
    scaling: Literal["standard", "minmax", "none"] = "standard"
    """For number columns, fitted on the training rows."""
    missing: Literal["impute", "drop", "zero"] = "impute"
    """The training median plus a was-missing column; or drop the row; or use zero."""
    positive_class: bool | int | float | str | None = None
    """The one of two classes that the threshold, ROC and precision-recall are about."""
    threshold: Threshold | None = None
    """The model's default threshold: 0.5 for two classes, and none for more."""

    @model_validator(mode="after")
    def _fits_the_model_type(self) -> Self:
        check_names(self.hyperparameters)
        if self.model_type != "auto":
            make_learner(self.model_type, self.hyperparameters)
            if self.task and self.task not in LEARNERS[self.model_type].tasks:
                detail = f"The model type {quoted(self.model_type)} doesn't do {self.task}."
                raise Invalid("invalid_field", f"{detail} Change task or model_type.")
        return self
