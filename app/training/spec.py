"""What a user asks to be trained."""

import math
import re
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from app.errors import Invalid, listed, quoted, suggestion
from app.evaluation.metrics import ScoreName
from app.inputs import Options, Threshold
from app.learners.registry import LEARNERS, check_names, make_learner
from app.results.metrics import Task

MODEL_TYPES = ["auto", *LEARNERS]
MOST_TRIALS = 200


def _safe_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise ValueError(
            "use letters, digits, '_', '-' and '.', with no spaces, as in 'my-model'. "
            "Start with a letter or a digit, and keep to 64 characters"
        )
    return name


def _known_type(name: str) -> str:
    if name not in MODEL_TYPES:
        raise ValueError(f"it is no model type. {suggestion(name, MODEL_TYPES).rstrip('.')}")
    return name


Name = Annotated[str, AfterValidator(_safe_name)]


class TrainSpec(Options):
    target: str
    """The column to predict. A file without a header has `column_1`, `column_2`, …"""
    model_type: Annotated[str, AfterValidator(_known_type)] = Field(
        "auto", json_schema_extra={"enum": [*MODEL_TYPES]}
    )
    """`auto` compares a linear model, `additive`, `trees` and their blend. With `hyperparameters`
    or `search`, it is `logistic` for two classes, `softmax` for more, and ridge for a number."""
    task: Task | None = None
    """Needed only for a target of 3 to 20 whole numbers, which could be either."""
    hyperparameters: dict[str, Any] = {}
    """Such as `{"C": 10}`. The schemas named after the model types list them."""
    name: Name | None = None
    """An existing name gets its next version. By default, the file's name and a random suffix."""
    features: list[str] | None = None
    """The columns to learn from. By default, all but ids, names and other text that isn't prose."""
    exclude: list[str] = []
    """Columns to leave out."""
    weight: str | None = None
    """A column of row weights, as scikit-learn's `sample_weight`. They weigh the scores too."""
    exposure: str | None = None
    """A column that multiplies a log-link model's mean, such as years insured. It is an input at
    prediction."""
    test_size: float = Field(0.2, ge=0, lt=1)
    """The share of rows held out for the metrics. 0 trains on every row."""
    random_state: int = Field(0, ge=0, lt=2**32)
    """Picks the rows that scikit-learn's `train_test_split` picks."""
    stratify: bool | None = None
    """Keep each class's share on both sides of the split. On by default for classes."""
    group_by: str | None = None
    """Rows that share this column's value stay on one side of every split. By default, an id,
    customer or the like that repeats; `none` turns that off."""
    split_by: str | None = None
    """Hold out the latest rows by this number or date column. By default, a date that the rows
    are in the order of; `none` turns that off."""
    refit: bool = False
    """After scoring, fit the served model again, on the held-out rows too."""
    max_levels: int = Field(100, ge=1, le=10**6)
    """A category's rarer levels are pooled. Unless it is given, `auto`, `additive` and `trees` keep
    more, where they have five rows."""
    scaling: Literal["standard", "minmax", "none"] = "standard"
    """For number columns, fitted on the training rows."""
    missing: Literal["impute", "drop", "zero"] = "impute"
    """The training median plus a was-missing column; or drop the row; or use zero."""
    positive_class: bool | int | float | str | None = None
    """The one of two classes that the threshold, ROC and precision-recall are about."""
    threshold: Threshold | None = None
    """The model's default threshold: that of the name's last version; else 0.5 for two classes,
    and none for more."""

    cv: int | None = Field(None, ge=2, le=100)
    """Cross-validate on the training rows with this many folds."""
    search: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """A grid such as `{"C": [0.1, 1, 10]}`, of at most 200 trials, with 5 folds by default."""
    scoring: ScoreName | None = None
    """What a search goes by: `auc` or `r2` by default."""

    @property
    def compares(self) -> bool:
        return self.model_type == "auto" and not (self.hyperparameters or self.search)

    @property
    def folds(self) -> int:
        return self.cv or (5 if self.search else 0)

    @property
    def grid(self) -> list[dict[str, Any]]:
        """Each trial's hyperparameters, in the order of scikit-learn's `ParameterGrid`."""
        names = sorted(self.search)
        choices = product(*(self.search[name] for name in names))
        return [dict(zip(names, values, strict=True)) for values in choices]

    @model_validator(mode="after")
    def _search_is_sound(self) -> Self:
        if (trials := math.prod(map(len, self.search.values()))) > MOST_TRIALS:
            detail = f"search has {trials:,} trials, and the limit is {MOST_TRIALS}. Thin the grid."
            raise Invalid("too_many_trials", detail)
        if twice := self.search.keys() & self.hyperparameters.keys():
            detail = f"{listed(sorted(twice))} is in both search and hyperparameters. Keep one."
            raise Invalid("invalid_field", detail)
        if self.scoring and not self.search:
            raise Invalid("ignored_field", "scoring has no effect without search. Remove it.")
        if self.scoring == "deviance" and self.search.keys() & {"family", "power"}:
            detail = "Deviances of different families can't be compared."
            raise Invalid("invalid_field", f"{detail} Use another scoring, such as mae.")
        return self

    @model_validator(mode="after")
    def _fits_the_model_type(self) -> Self:
        check_names(self.hyperparameters | self.search)
        if self.model_type != "auto":
            for trial in self.grid:
                make_learner(self.model_type, self.hyperparameters | trial)
            if self.task and self.task not in LEARNERS[self.model_type].tasks:
                detail = f"The model type {quoted(self.model_type)} doesn't do {self.task}."
                raise Invalid("invalid_field", f"{detail} Change task or model_type.")
        return self
