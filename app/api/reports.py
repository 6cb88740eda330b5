"""The shapes of the replies about a model's quality."""

from typing import Literal

from pydantic import Field

from app.api.replies import Evaluated, FoldScores, Reply, Summary
from app.errors import Finding
from app.model.arrays import Label


class Roc(Reply):
    fpr: list[float]
    tpr: list[float]
    thresholds: list[float | None]
    """The first is `null`: there, no row is called positive."""


class PrecisionRecall(Reply):
    precision: list[float]
    recall: list[float]
    thresholds: list[float]
    """One shorter than the other two, as in scikit-learn."""


class ClassCurves(Reply):
    auc: float | None
    average_precision: float | None
    roc: Roc | None
    pr: PrecisionRecall | None


class Baseline(Summary):
    """The scores of always guessing the training rows' commonest class, or their mean."""

    prediction: Label


class CalibrationBin(Reply):
    low: float
    high: float
    rows: int
    predicted: float
    observed: float


class Calibration(Reply):
    brier: float
    bins: list[CalibrationBin]


class Metrics(Summary, Evaluated):
    model: str = Field(examples=["churn:1"])
    baseline: Baseline
    auc_ci: tuple[float, float] | None = None
    """95%. `null` where the AUC has no variance."""
    accuracy_ci: tuple[float, float] | None = None
    calibration: Calibration | None = None
    cv: dict[str, FoldScores] | None = None
    findings: list[Finding] | None = None
    """From /evaluate: what was noticed in the file."""
    classes: list[Label] | None = None
    threshold: float | None = None
    roc: Roc | None = None
    pr: PrecisionRecall | None = None
    confusion_matrix: list[list[int]] | None = None
    """Rows are true classes."""
    report: dict[str, float | dict[str, int | float]] | None = None
    """As scikit-learn's `classification_report(output_dict=True)`."""
    per_class: dict[str, ClassCurves] | None = None
    """Each of three or more classes against the rest."""
    abstained: int | None = None
    """Rows whose likeliest class fell below the threshold. They count as wrong."""


class Term(Reply):
    term: str = Field(examples=["rank=2"])
    column: str | None
    label: Label | None = Field(None, alias="class")
    estimate: float
    """In the column's own units; per day for a date. For two classes, towards the positive one."""
    std_error: float | None
    p_value: float | None
    ci_low: float | None
    ci_high: float | None
    odds_ratio: float | None = None
    odds_ratio_low: float | None = None
    odds_ratio_high: float | None = None


class Coefficients(Reply):
    model: str
    reason: str | None
    """Why standard errors, p-values and intervals are `null`."""
    reference_class: Label | None = None
    """In an unpenalised softmax, the class that the others are compared with."""
    terms: list[Term]


class History(Reply):
    """Lists by epoch. The losses include the penalty."""

    model: str
    epoch: list[int]
    loss: list[float]
    accuracy: list[float] | None = None
    val_loss: list[float | None] | None = None
    """On the held-out rows, which never steer the fit."""
    val_accuracy: list[float] | None = None
    stopping_loss: list[float | None] | None = None
    """On the training rows that early stopping set aside."""


class SingleFeature(Reply):
    column: str
    r2: float | None = None
    auc: float | None = None


class Importance(Reply):
    column: str
    mean: float
    """How far the score falls when the column is shuffled."""
    std: float


class PermutationImportance(Reply):
    score: str
    repeats: int
    columns: list[Importance]


class Assumption(Reply):
    test: str
    statistic: float | None
    p_value: float | None
    message: str


class Inflation(Reply):
    column: str
    vif: float | None
    """`null` where the column follows exactly from others."""


class Diagnostics(Reply):
    model: str
    single_feature: list[SingleFeature]
    """On training rows, best first."""
    permutation_importance: PermutationImportance
    """On held-out rows, largest first."""
    assumptions: dict[str, Assumption] | None = None
    """`linearity`, `homoscedasticity`, `independence` and `normality`."""
    variance_inflation: list[Inflation] | None = None
    rows_used: dict[str, int]
    """By each figure. Fewer than there are means a sample, drawn with `seed`."""
    seed: int


class OperatingPoint(Reply):
    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    tp: int
    fp: int
    fn: int
    tn: int
    cost: float | None = None


class ChosenPoint(OperatingPoint):
    when_chosen: OperatingPoint
    """The same threshold on the rows that chose it."""


class Thresholds(Reply):
    model: str
    positive_class: Label
    threshold: float
    """The model's own."""
    chosen_on: Literal["train", "out_of_fold"]
    evaluated_on: Literal["test", "train"]
    best: dict[str, ChosenPoint | None]
    """`f1`, `youden`; if asked, `min_precision`, `min_recall`, `cost`. `null` is out of reach."""
    points: list[OperatingPoint]
