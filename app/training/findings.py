"""What the user should know about a finished fit."""

from collections.abc import Iterator

import numpy as np

from app.errors import Finding, finding, listed
from app.evaluation.assumptions import is_overdispersed
from app.model.terms.missing_flag import MissingFlag
from app.model.terms.one_hot import OneHot
from app.model.terms.scaled import Scaled
from app.model.terms.words import Words
from app.results.reports import Diagnosis
from app.training.fitting import FittedModel
from app.training.plan import Plan


def fit_findings(plan: Plan, fitted: FittedModel, separating: list[str]) -> Iterator[Finding]:
    encoder, solution, target = fitted.model.encoder, fitted.solution, plan.target
    if not solution.converged and solution.history:
        message = f"The loss was still falling after epoch {len(solution.history)}."
        yield finding("not_converged", f"{message} Raise epochs or learning_rate.")
    elif not solution.converged:
        yield finding(
            "not_converged",
            f"The solver stopped short of the optimum, at iteration {solution.iterations}. "
            "Raise max_iter, or use solver=auto and scaling=standard.",
        )
    if separating:
        settle = "settle the class outright" if target.classes else "have only targets of 0"
        yield finding(
            "separation",
            f"Some values of {listed(separating)} {settle}, so without a penalty "
            "the weights grow without end. Use penalty 'l2', or merge rare levels.",
            separating,
        )
    if solution.collinear:
        columns = encoder.owners_of(solution.collinear)
        yield finding(
            "collinear",
            f"Among {listed(columns)}, some are constant or follow exactly from others, so "
            f"{listed(encoder.names[i] for i in solution.aliased)} got no weight. Predictions are "
            "unaffected, but these effects can't be told apart. Exclude one, or add a penalty.",
            columns,
        )
    if constant := _constant_columns(fitted):
        message = f"The training rows have one value of {listed(constant)}, which teaches nothing."
        yield finding("constant_column", f"{message} Exclude it to stop sending it.", constant)
    if wordless := [term.column for term in encoder.of_kind(Words) if not term.words]:
        message = f"No word of {listed(wordless)} is in two training rows, so it teaches nothing."
        yield finding("constant_column", f"{message} Exclude it to stop sending it.", wordless)
    if pooled := [term.column for term in encoder.of_kind(OneHot) if term.pooled]:
        message = f"The rarer levels of {listed(pooled)} share one weight."
        yield finding("pooled_levels", f"{message} Raise max_levels to keep more.", pooled)
    if fitted.unseen_classes and target.classes:
        names = listed(target.classes[i] for i in fitted.unseen_classes)
        message = f"No training row has {names}, so the model never predicts it. Add rows."
        yield finding("small_class", message, [target.name])
    if (
        (whole := fitted.data.whole)
        and fitted.model_type in ("trees", "blend")
        and whole.size > len(fitted.data)
    ):
        message = (
            f"The trees learned from {len(fitted.data):,} of the {whole.size:,} training rows,"
        )
        yield finding(
            "sampled", f"{message} as many as memory holds. More memory would help a little."
        )
    if fitted.data.has_class_weights:
        yield finding(
            "class_weight",
            "class_weight shifts the probabilities towards the heavier classes, so they are no "
            "longer real frequencies. To keep them, drop it and move the threshold instead.",
            [target.name],
        )


def overdispersion(target: str, diagnostics: Diagnosis) -> Iterator[Finding]:
    dispersion = (diagnostics.get("assumptions") or {}).get("dispersion")
    if dispersion and is_overdispersed(dispersion):
        yield finding("overdispersed", dispersion["message"], [target])


def _constant_columns(fitted: FittedModel) -> list[str]:
    encoder, dense = fitted.model.encoder, fitted.data.matrix.dense
    flagged = {term.column for term in encoder.of_kind(MissingFlag)}
    numbers = [
        term.column
        for term, values in zip(encoder.of_kind(Scaled), dense.T, strict=True)
        if not (term.column in flagged or np.ptp(values[:100]) or np.ptp(term.seen or values))
    ]
    return numbers + [
        term.column
        for term in encoder.of_kind(OneHot)
        if len(term.names) == (1 if term.baseline is None else 0)
    ]
