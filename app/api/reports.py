"""The shapes of the replies about a model's quality."""

from pydantic import Field

from app.api.replies import Evaluated, Reply, Summary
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


class Metrics(Summary, Evaluated):
    model: str = Field(examples=["churn:1"])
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


class Coefficients(Reply):
    model: str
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
