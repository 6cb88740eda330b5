"""A linear model's weights in the columns' own units, with their uncertainty where it is valid."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from app.model.arrays import Floats, Label
from app.model.encoder import Encoder
from app.model.intervals import Z_RANGE, Spread
from app.model.model import Model
from app.model.scorers.layers import coefficients
from app.model.terms.scaled import Scaled
from app.results.reports import Coefficient, CoefficientTable


@dataclass(frozen=True)
class Uncertainty:
    root: Floats | None
    """[intercept and matrix columns, output, m]; times its transpose, the covariance."""
    freedom: float | None
    reason: str | None
    """Why there is no root."""
    collinear: list[int]
    against_first: bool
    """Whether several classes' weights are only known as differences."""


def own_units(encoder: Encoder, parameters: Floats) -> Floats:
    """Undo the scaling of [intercept and matrix columns, ...]. The map is linear."""
    result = parameters.reshape(len(parameters), -1).copy()
    scaled = encoder.of_kind(Scaled)
    numbers = result[1 : 1 + len(scaled)]
    numbers /= np.array([term.scale for term in scaled])[:, None]
    result[0] -= np.array([term.shift for term in scaled]) @ numbers
    return result.reshape(parameters.shape)


def coefficient_table(
    model: Model, uncertainty: Uncertainty, unseen: list[int], has_intercept: bool, is_logit: bool
) -> CoefficientTable:
    encoder, layer = model.encoder, coefficients(model.scorer)
    estimates = own_units(encoder, np.vstack([layer.bias, layer.weights]))
    table = CoefficientTable(reason=uncertainty.reason, terms=[])
    labels: list[Label | None] = [None]
    if model.classes and len(layer.bias) > 1:
        seen = [i for i in range(len(layer.bias)) if i not in unseen]
        labels = [model.classes[i] for i in seen]
        estimates = estimates[:, seen]
        if uncertainty.against_first:
            estimates = estimates - estimates[:, :1]
            table["reference_class"] = labels[0]
    elif model.positive == 0:
        estimates = 0 - estimates  # a minus sign would give -0.0
    has_odds = is_logit and (len(labels) == 1 or uncertainty.against_first)
    figures = _figures(encoder, estimates, uncertainty)
    rows = [0] if has_intercept else []
    rows += [column + 1 for part in encoder.parts.values() for column in part.columns]
    names, columns = ["intercept", *encoder.names], [None, *encoder.owners]
    for label, by_row in zip(labels, figures, strict=True):
        for i in rows:
            estimate, error, p_value, low, high, *odds = by_row[i]
            term = Coefficient(
                term=names[i],
                column=columns[i],
                estimate=estimate,
                std_error=error,
                p_value=p_value,
                ci_low=low,
                ci_high=high,
            )
            if label is not None:
                term["class"] = label
            if has_odds:
                term["odds_ratio"], term["odds_ratio_low"], term["odds_ratio_high"] = odds
            elif model.family.link == "log":
                term["rate_ratio"], term["rate_ratio_low"], term["rate_ratio_high"] = odds
            table["terms"].append(term)
    return table


def _figures(encoder: Encoder, estimates: Floats, uncertainty: Uncertainty) -> Any:
    """Lists by output, parameter and figure, with None for what isn't finite."""
    errors = np.full(estimates.shape, np.nan)
    if (root := uncertainty.root) is not None:
        errors[:, -root.shape[1] :] = np.linalg.norm(own_units(encoder, root), axis=2)
        errors[[i + 1 for i in uncertainty.collinear]] = np.nan
    freedom = uncertainty.freedom
    reach = errors * (special.stdtrit(freedom, 0.975) if freedom else special.ndtri(0.975))
    with np.errstate(all="ignore"):
        tail = -abs(estimates / errors)
        p_values = 2 * (special.stdtr(freedom, tail) if freedom else special.ndtr(tail))
        low, high = estimates - reach, estimates + reach
        odds = np.exp([estimates, low, high])
    figures = np.array([estimates, errors, p_values, low, high, *odds]).T
    return np.where(np.isfinite(figures), figures, np.array(None)).tolist()


def prediction_spread(root: Floats, freedom: float, sigma: float) -> Spread:
    """What prediction intervals need. Student's t is stored as a curve, so they need no SciPy."""

    def log_t_over_z(z: Floats) -> Floats:
        return np.asarray(np.log(-special.stdtrit(freedom, special.ndtr(-z)) / z))

    curve = Chebyshev.interpolate(log_t_over_z, 30, Z_RANGE).coef.astype(float)
    return {"bias": root[0, 0], "weights": root[1:, 0], "sigma": sigma, "log_t_over_z": curve}
