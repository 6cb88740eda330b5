"""Decides whether a fit's standard errors are valid, and finds separation."""

from dataclasses import dataclass

import numpy as np

from app.evaluation.coefficients import Uncertainty, prediction_spread
from app.learners.base import Covariance
from app.model.arrays import Floats, Ints, Truth, distinct
from app.model.intervals import Spread
from app.training.fitting import FittedModel

_MOST_PARAMETERS = 2500
_MOST_COLUMNS_FOR_INTERVALS = 1000


@dataclass(frozen=True)
class Statistics:
    uncertainty: Uncertainty
    separating: list[str]
    spread: Spread | None


def statistics_of(fitted: FittedModel) -> Statistics:
    solution, data = fitted.solution, fitted.data
    is_small = (data.matrix.width + 1) * data.outputs <= _MOST_PARAMETERS
    covariance = Covariance(None)
    if solution.covariance and solution.converged and is_small:
        covariance = solution.covariance()
    runaway = "the classes separate" if data.class_count else "some rows are set apart by their 0s"
    repeats = data.are_repeats
    reasons = {
        "a penalty shrinks the weights; train with penalty 'none'": fitted.learner.penalised,
        "a gradient solver stops near the optimum, not at it": solution.history,
        "the fit did not converge": not solution.converged,
        f"the model has over {_MOST_PARAMETERS:,} parameters": not is_small,
        f"{runaway}, so the best weights are infinite": covariance.separating,
        "class weights distort the likelihood": data.has_class_weights,
        "weights that aren't whole numbers don't say how many rows were seen": not (
            repeats or solution.family.has_dispersion
        ),
        "grouped rows aren't independent": data.groups is not None,
        "the rows are too few, or the columns too alike": covariance.root is None,
    }
    why = next((reason for reason, applies in reasons.items() if applies), None)
    root = None if why else covariance.root
    spread = None
    # Under other weights, a new row's errors depend on its own weight, which is unknown.
    has_intervals = repeats and data.matrix.width < _MOST_COLUMNS_FOR_INTERVALS
    if root is not None and covariance.freedom and has_intervals:
        spread = prediction_spread(root, covariance.freedom, covariance.sigma)
    reason = f"There are no standard errors, because {why}." if why else None
    if solution.collinear and not why:
        reason = "Collinear terms have no standard errors: they can't be told apart."
    against_first = not fitted.learner.penalised
    uncertainty = Uncertainty(root, covariance.freedom, reason, solution.collinear, against_first)
    separating = _separating_columns(fitted, covariance.separating) if covariance.separating else []
    return Statistics(uncertainty, separating, spread)


def _separating_columns(fitted: FittedModel, pulled: list[int]) -> list[str]:
    """Those that separate a class on their own; failing that, those that do so together."""
    matrix, truth, encoder = fitted.data.matrix, fitted.data.target, fitted.model.encoder
    if not fitted.data.class_count:
        return encoder.owners_of(pulled)
    alone = [
        name
        for name, part in encoder.parts.items()
        if any(_cuts_off_a_class(matrix.dense[:, column], truth) for column in part.dense)
        or any(_has_level_without_a_class(matrix.codes[:, block], truth) for block in part.blocks)
    ]
    return alone or encoder.owners_of(pulled)


def _cuts_off_a_class(values: Floats, truth: Truth) -> bool:
    sides = ((values[truth == label], values[truth != label]) for label in np.unique(truth))
    return bool(np.ptp(values)) and any(
        inside.max() <= outside.min() or outside.max() <= inside.min() for inside, outside in sides
    )


def _has_level_without_a_class(codes: Ints, truth: Truth) -> bool:
    classes = truth.max() + 1
    return bool(len(distinct((codes + 1) * classes + truth)) < len(distinct(codes)) * classes)
