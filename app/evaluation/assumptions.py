"""The assumptions of least squares and of a log-link family, and variance inflation."""

import numpy as np
from scipy import linalg, special

from app.model.arrays import Floats
from app.results.reports import Assumption

_TESTS = {
    "linearity": "Ramsey RESET",
    "homoscedasticity": "Koenker's Breusch-Pagan",
    "independence": "Durbin-Watson",
    "normality": "Jarque-Bera",
}


def _test(name: str, statistic: float, p_value: float, holds: str, fails: str) -> Assumption:
    message = fails if p_value < 0.01 else holds
    if 0.01 <= p_value < 0.05:  # among four tests, this often happens to a sound model
        message = f"The evidence is weak, but suggests this. {fails}"
    return Assumption(
        test=name, statistic=float(statistic), p_value=float(p_value), message=message
    )


def _untested(name: str, why: str) -> Assumption:
    return Assumption(test=name, statistic=None, p_value=None, message=f"Not tested: {why}.")


def none_tested(why: str) -> dict[str, Assumption]:
    return {key: _untested(name, why) for key, name in _TESTS.items()}


def check_family(residuals: Floats, freedom: float, has_dispersion: bool) -> dict[str, Assumption]:
    """`residuals` are Pearson's, times the root of their weights, in file order."""
    name, squares = "Pearson's χ² ÷ degrees of freedom", float(residuals @ residuals)
    if freedom <= 0 or not squares:
        return {"dispersion": _untested(name, "the fit is exact")}
    statistic, p_value = squares / freedom, None
    message = "It is estimated from the rows, and standard errors allow for it."
    if not has_dispersion:
        p_value = float(special.chdtrc(freedom, squares))
        message = "No sign that the counts vary much more than Poisson counts do."
    dispersion = Assumption(test=name, statistic=statistic, p_value=p_value, message=message)
    if is_overdispersed(dispersion):
        dispersion["message"] = (
            f"The counts vary {statistic:,.1f} times as much as Poisson counts do, so standard "
            "errors are too small. The family 'tweedie' with power 1 allows for that."
        )
    independence = _durbin_watson(_TESTS["independence"], residuals)
    return {"dispersion": dispersion, "independence": independence}


def is_overdispersed(dispersion: Assumption) -> bool:
    """Surely, and by enough to move a standard error by a tenth."""
    p_value, statistic = dispersion["p_value"], dispersion["statistic"] or 0
    return p_value is not None and p_value < 0.01 and statistic > 1.25


def check_assumptions(
    residuals: Floats, sample: tuple[Floats, Floats, Floats] | None, intercept: bool, scale: float
) -> dict[str, Assumption]:
    """`residuals` are all rows' in file order; `sample` is some rows' X, y and residuals."""
    if residuals.std() <= 1e-10 * scale:
        return none_tested("the fit is exact")
    results = none_tested("there are too many columns")
    if sample is not None:
        x, y, errors = sample
        basis = _basis(np.column_stack([np.ones(len(x)), x - x.mean(axis=0)]))
        if len(x) > basis.shape[1] + 2:
            results["linearity"] = _reset(_TESTS["linearity"], basis if intercept else _basis(x), y)
            results["homoscedasticity"] = _koenker(_TESTS["homoscedasticity"], basis, errors)
    results["independence"] = _durbin_watson(_TESTS["independence"], residuals)
    results["normality"] = _jarque_bera(_TESTS["normality"], residuals)
    return results


def _basis(columns: Floats, floor: Floats | None = None) -> Floats:
    """Orthonormal columns with the same span, less what is only rounding beside `floor`."""
    lengths = np.linalg.norm(columns if floor is None else floor, axis=0)
    q, r, _ = linalg.qr(columns / np.where(lengths, lengths, 1), mode="economic", pivoting=True)
    return np.asarray(q[:, abs(r.diagonal()) > 1e-10])


def _reset(name: str, basis: Floats, y: Floats) -> Assumption:
    fitted = basis @ (basis.T @ y)
    centre = fitted.mean() if _spans_constant(basis) else 0.0
    unit = (fitted - centre) / (fitted.std() or 1)
    powers = np.column_stack([unit**2, unit**3])
    extra = _basis(powers - basis @ (basis.T @ powers), powers)
    if not (added := extra.shape[1]):
        return _untested(name, "the fitted values take too few distinct values to curve")
    errors = y - fitted
    freedom = len(y) - basis.shape[1] - added
    gained = float(((extra.T @ errors) ** 2).sum())
    statistic = gained / added / max((float(errors @ errors) - gained) / freedom, 1e-300)
    return _test(
        name,
        statistic,
        special.fdtrc(added, freedom, statistic),
        "No sign that the relation is curved.",
        "The relation is curved. Add transformed columns, transform the target, or try mlp.",
    )


def _spans_constant(basis: Floats) -> bool:
    return bool(np.isclose((basis.sum(axis=0) ** 2).sum(), len(basis), rtol=1e-12))


def _koenker(name: str, basis: Floats, errors: Floats) -> Assumption:
    squares = (errors / abs(errors).max()) ** 2
    squares -= squares.mean()
    if basis.shape[1] < 2 or not squares.any():
        return _untested(name, "there is nothing for the errors' size to vary with")
    statistic = len(errors) * ((basis.T @ squares) ** 2).sum() / (squares @ squares)
    return _test(
        name,
        statistic,
        special.chdtrc(basis.shape[1] - 1, statistic),
        "No sign that the errors' size varies with the columns.",
        "The errors' size varies with the columns, so standard errors and prediction intervals "
        "are unreliable. Try the logarithm of the target.",
    )


def _durbin_watson(name: str, residuals: Floats) -> Assumption:
    statistic = float((np.diff(residuals) ** 2).sum() / (residuals @ residuals))
    message = "No sign that neighbouring rows' errors are related."
    if abs(statistic - 2) > max(0.5, 5 / len(residuals) ** 0.5):
        message = (
            "Neighbouring rows' errors are related, so standard errors are unreliable. If the file "
            "is in time order, use split_by; if it is sorted by the target, this means nothing."
        )
    return Assumption(test=name, statistic=statistic, p_value=None, message=message)


def _jarque_bera(name: str, residuals: Floats) -> Assumption:
    unit = (residuals - residuals.mean()) / residuals.std()
    squares = unit * unit
    skew, kurtosis = squares @ unit / len(unit), squares @ squares / len(unit)
    statistic = len(unit) / 6 * (skew**2 + (kurtosis - 3) ** 2 / 4)
    return _test(
        name,
        statistic,
        special.chdtrc(2, statistic),
        "The errors look normal.",
        f"The errors aren't normal (skew {skew:.2f}, kurtosis {kurtosis:.2f}), so prediction "
        "intervals may miss their level. Look for outliers, or transform the target.",
    )


def variance_inflation(x: Floats, count: int) -> list[float | None]:
    """Of the first `count` columns, each against all the others. None is infinite."""
    spread = x.std(axis=0)
    unit = (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0), spread, np.inf)
    values, vectors = np.linalg.eigh(unit.T @ unit / len(x))
    inflation = (vectors[:count] ** 2 / np.maximum(values, 1e-15)).sum(axis=1)
    return [value if value < 1e11 else None for value in inflation.tolist()]
