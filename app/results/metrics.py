"""How good a model is on some rows."""

from typing import Literal, NotRequired

from app.errors import Finding
from app.model.arrays import Label
from app.results.base import ModelRef, Result

Task = Literal["classification", "regression"]
Count = int | float
"""Of rows; with `weight`, the sum of their weights."""
SplitKind = Literal["random", "stratified", "grouped", "latest", "hashed", "none"]


class Summary(Result, total=False):
    accuracy: float | None
    auc: float | None
    average_precision: float | None
    log_loss: float | None
    positive_class: Label | None
    r2: float | None
    mse: float | None
    rmse: float | None
    mae: float | None
    deviance: float | None
    """Of a log-link family, summed over the rows. `null` if a true value is out of its range."""


class Baseline(Summary):
    """The scores of always guessing the training rows' commonest class, or their mean."""

    prediction: Label
    """With an exposure, for one unit of it."""


class Roc(Result):
    fpr: list[float]
    tpr: list[float]
    thresholds: list[float | None]
    """The first is `null`: there, no row is called positive."""


class PrecisionRecall(Result):
    precision: list[float]
    recall: list[float]
    thresholds: list[float]
    """One shorter than the other two, as in scikit-learn."""


class ClassCurves(Result):
    auc: float | None
    average_precision: float | None
    roc: Roc | None
    pr: PrecisionRecall | None


class CalibrationBin(Result):
    low: float
    high: float
    rows: Count
    predicted: float
    observed: float


class Calibration(Result):
    brier: float
    bins: list[CalibrationBin]


ClassReport = dict[str, float | dict[str, int | float]]


class Measures(Summary):
    """All that follows from true values and a model's outputs."""

    baseline: Baseline
    auc_ci: NotRequired[tuple[float, float] | None]
    """95%. `null` where the AUC has no variance."""
    accuracy_ci: NotRequired[tuple[float, float] | None]
    r2_ci: NotRequired[tuple[float, float] | None]
    rmse_ci: NotRequired[tuple[float, float] | None]
    mae_ci: NotRequired[tuple[float, float] | None]
    calibration: NotRequired[Calibration | None]
    classes: NotRequired[list[Label] | None]
    threshold: NotRequired[float | None]
    roc: NotRequired[Roc | None]
    pr: NotRequired[PrecisionRecall | None]
    confusion_matrix: NotRequired[list[list[Count]] | None]
    """Rows are true classes."""
    report: NotRequired[ClassReport | None]
    """As scikit-learn's `classification_report(output_dict=True)`."""
    per_class: NotRequired[dict[str, ClassCurves] | None]
    """Each of three or more classes against the rest."""
    abstained: NotRequired[Count | None]
    """Rows whose likeliest class fell below the threshold. They count as wrong."""


class RowCounts(Result):
    train: int
    test: int
    dropped: int
    seen: NotRequired[int | None]
    """From /evaluate: the rows that the model learned from."""


class Evaluated(Result):
    task: Task
    evaluated_on: Literal["test", "train", "file", "live"]
    split: SplitKind
    rows: RowCounts


class FoldScores(Result):
    mean: float | None
    std: float | None
    folds: list[float | None]


class WorstRow(Result):
    line: int
    part: NotRequired[int | None]
    """From 1, in a table of several files."""
    actual: float
    predicted: float
    share: float
    """Of the squared error."""


class Context(Evaluated):
    refit: NotRequired[bool | None]
    """If set, the served model has since learned from the held-out rows too."""
    interval_coverage: NotRequired[float | None]
    """The share of these rows that lie in their 90% intervals."""
    worst_rows: NotRequired[list[WorstRow] | None]
    cv: NotRequired[dict[str, FoldScores] | None]
    findings: NotRequired[list[Finding] | None]
    """From /evaluate and live metrics: what was noticed in these rows."""


class _OfModel(Result):
    model: ModelRef


class Metrics(_OfModel, Context, Measures):
    pass


class OperatingPoint(Result):
    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    tp: Count
    fp: Count
    fn: Count
    tn: Count
    cost: NotRequired[float | None]


class ChosenPoint(OperatingPoint):
    when_chosen: OperatingPoint
    """The same threshold on the rows that chose it."""


class Thresholds(Result):
    model: str
    positive_class: Label
    threshold: float
    """The model's own."""
    chosen_on: Literal["train", "out_of_fold"]
    evaluated_on: Literal["test", "train"]
    best: dict[str, ChosenPoint | None]
    """`f1`, `youden`; if asked, `min_precision`, `min_recall`, `cost`. `null` is out of reach."""
    points: list[OperatingPoint]
