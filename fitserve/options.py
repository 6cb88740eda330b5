"""The server's fields, as keyword arguments. The docs and the server's /docs explain each."""

from typing import Any, Literal, TypedDict

Json = dict[str, Any]


class ReadOptions(TypedDict, total=False):
    header: bool
    column_names: list[str]
    column_types: dict[str, str]
    na_values: list[str | float]
    delimiter: str
    decimal: Literal[".", ","]
    date_order: Literal["dmy", "mdy", "ymd"]
    sheet: str | int
    keep_rows: bool
    skip_rows: int
    encoding: str


class TrainOptions(ReadOptions, total=False):
    name: str
    model_type: str
    task: Literal["classification", "regression"]
    hyperparameters: Json
    features: list[str]
    exclude: list[str]
    weight: str
    exposure: str
    test_size: float
    random_state: int
    stratify: bool
    group_by: str
    split_by: str
    refit: bool
    max_levels: int
    scaling: Literal["standard", "minmax", "none"]
    missing: Literal["impute", "drop", "zero"]
    positive_class: bool | float | str
    threshold: float
    cv: int
    search: dict[str, list[Any]]
    scoring: str


class RetrainOptions(TrainOptions, total=False):
    target: str
    mode: Literal["append", "replace"]


class PredictOptions(ReadOptions, total=False):
    threshold: float
    explain: bool
    interval: float
    on_error: Literal["fail", "skip"]
    id_column: str


class EvaluateOptions(ReadOptions, total=False):
    threshold: float
    max_points: int
    include_seen: bool
