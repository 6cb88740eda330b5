"""A linear model's weights in the columns' own units, with their uncertainty where it is valid."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from app.model.arrays import Floats
from app.model.encoder import Encoder
from app.model.explain import Z_RANGE
from app.model.model import Model

_FIGURES = ("std_error", "p_value", "ci_low", "ci_high")
_ODDS = ("odds_ratio", "odds_ratio_low", "odds_ratio_high")


@dataclass(frozen=True)
class Inference:
    root: Floats | None
    """[intercept and matrix columns, output, m]; times its transpose, the covariance."""
    freedom: int | None
    reason: str | None
    """Why there is no root."""
    collinear: list[int]
    against_first: bool
    """Whether several classes' weights are only known as differences."""


def own_units(encoder: Encoder, parameters: Floats) -> Floats:
    """Undo the scaling of [intercept and matrix columns, ...]. The map is linear."""
    result = parameters.reshape(len(parameters), -1).copy()
    numbers = result[1 : 1 + len(encoder.numbers)]
    numbers /= encoder.scale.T
    result[0] -= encoder.shift[0] @ numbers
    return result.reshape(parameters.shape)


def coefficient_table(
    model: Model, has_intercept: bool, unseen: list[int], inference: Inference, is_logit: bool
) -> dict[str, Any]:
    encoder, layer = model.encoder, model.scorer.coefficients()
    outputs = [i for i in range(len(layer.bias)) if len(layer.bias) == 1 or i not in unseen]
    estimates = own_units(encoder, np.vstack([layer.bias, layer.weights]))[:, outputs]
    table: dict[str, Any] = {"reason": inference.reason}
    labels: list[dict[str, Any]] = [{}]
    if model.classes and len(layer.bias) > 1:
        labels = [{"class": model.classes[i]} for i in outputs]
        if inference.against_first:
            estimates -= estimates[:, :1].copy()
            table["reference_class"] = labels[0]["class"]
    elif model.positive == 0:
        estimates = 0 - estimates
    has_odds = is_logit and (len(outputs) == 1 or inference.against_first)
    figures = _figures(encoder, estimates, inference, has_odds)
    rows = [i + 1 for feature in encoder.features for i in encoder.parts[feature.name].columns]
    names, columns = ["intercept", *encoder.terms], [None, *encoder.owners]
    table["terms"] = [
        {"term": names[i], "column": columns[i], **label}
        | {name: values[i][output] for name, values in figures.items()}
        for output, label in enumerate(labels)
        for i in [0] * has_intercept + rows
    ]
    return table


def _figures(
    encoder: Encoder, estimates: Floats, inference: Inference, has_odds: bool
) -> dict[str, list[list[float | None]]]:
    errors = np.full(estimates.shape, np.nan)
    if (root := inference.root) is not None:
        errors[:, -root.shape[1] :] = np.linalg.norm(own_units(encoder, root), axis=2)
        errors[[i + 1 for i in inference.collinear]] = np.nan
    freedom = inference.freedom
    reach = errors * (special.stdtrit(freedom, 0.975) if freedom else special.ndtri(0.975))
    with np.errstate(all="ignore"):
        tail = -abs(estimates / errors)
        p_values = 2 * (special.stdtr(freedom, tail) if freedom else special.ndtr(tail))
        bounds = estimates - reach, estimates + reach
        figures = {"estimate": estimates} | dict(
            zip(_FIGURES, (errors, p_values, *bounds), strict=True)
        )
        if has_odds:
            figures |= dict(zip(_ODDS, np.exp([estimates, *bounds]), strict=True))
    return {
        name: np.where(np.isfinite(values), values, np.array(None)).tolist()
        for name, values in figures.items()
    }


def prediction_spread(root: Floats, freedom: int, sigma: float) -> dict[str, Any]:
    """What prediction intervals need. Student's t is stored as a curve, so they need no SciPy."""

    def log_t_over_z(z: Floats) -> Floats:
        return np.asarray(np.log(-special.stdtrit(freedom, special.ndtr(-z)) / z))

    curve = Chebyshev.interpolate(log_t_over_z, 30, Z_RANGE)
    return {"bias": root[0, 0], "weights": root[1:, 0], "sigma": sigma, "log_t_over_z": curve.coef}
