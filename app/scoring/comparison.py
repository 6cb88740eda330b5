"""Two versions, on the rows that neither learned from."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.errors import Finding, Invalid, counted, finding
from app.evaluation.paired import Side, agreement, b_is_ahead, reach_of_difference
from app.evaluation.seen import Prints, fingerprints, matches, seen_rows
from app.evaluation.uncertainty import periods
from app.model.arrays import Floats, Mask, Truth
from app.results.life import CompareMetric, Comparison
from app.scoring.evaluate import Labelled, score_labelled
from app.scoring.reports import Version
from app.settings import Limits
from app.storage.datasets import StoredFile
from app.tables.options import ReadOptions

_FEWEST_ROWS, _FEWEST_GROUPS, _FEWEST_OF_A_CLASS = 30, 8, 5
_ROUNDING = 1e-9
Pair = tuple[Version, Version]


def on_file(
    pair: Pair, path: Path, options: ReadOptions, limits: Limits, metric: CompareMetric
) -> Comparison:
    sides = [score_labelled([(path, options)], limits, x.predictor.model) for x in pair]
    seen, findings = [], list[Finding]()
    for version, side in zip(pair, sides, strict=True):
        seen.append(version.seen(side.prints))
        if "seen" not in version.report:
            message = f"{version.ref} kept no hashes, so it may have learned from these rows."
            findings.append(finding("unknown_training_rows", message))
    return _compared(pair, sides, seen, metric, findings)


def on_own_data(
    pair: Pair,
    files: tuple[Sequence[StoredFile], Sequence[StoredFile]],
    limits: Limits,
    metric: CompareMetric,
) -> Comparison:
    """`files` are each version's datasets."""
    together = list({file.id: file for file in (*files[1], *files[0])}.values())
    with ExitStack() as stack:
        local = pair[0].store.local
        paths = [(stack.enter_context(local("datasets", x.id)), x.options) for x in together]
        try:
            sides = [score_labelled(paths, limits, x.predictor.model) for x in pair]
        except Invalid as error:
            detail = f"One version can't read the other's data. {error.detail}"
            raise Invalid(error.code, f"{detail} Or send a file that both can read.") from None
    seen, distinct = [], []
    for version, own, side in zip(pair, files, sides, strict=True):
        numbers = [number for number, file in enumerate(together) if file in own]
        is_own = np.isin(side.places.parts, numbers)
        # One table may have been uploaded twice, and must count once.
        is_later = side.places.parts >= len(files[1])
        once = np.flatnonzero(~(is_later & matches(side.prints, np.sort(side.prints[~is_later]))))
        known, is_coarse = _learned(version, side, is_own), version.report.get("is_coarse", False)
        seen.append(seen_rows(side.prints[once], known, is_coarse, is_sure=True))
        distinct.append(side._replace(scored=side.scored.take(once), places=side.places.take(once)))
    return _compared(pair, distinct, seen, metric, [], by_group=True)


def _learned(version: Version, side: Labelled, is_own: Mask) -> Prints:
    """A report of format 1 has no hashes, but its held-out rows can be told by their scores."""
    if "seen" in version.report:
        return version.report["seen"]

    def prints(truth: Truth, outputs: Floats) -> Prints:
        return fingerprints([truth, *outputs.astype(np.float32).T])

    held = np.sort(prints(version.report["truth"], version.report["outputs"]))
    is_held = seen_rows(prints(side.scored.truth, side.scored.outputs), held, True, is_sure=True)
    return np.sort(side.prints[is_own & ~(is_held & (version.card["rows"]["test"] > 0))])


def _compared(
    pair: Pair,
    sides: list[Labelled],
    seen: list[Mask],
    metric: CompareMetric,
    findings: list[Finding],
    by_group: bool = False,
) -> Comparison:
    """With `by_group`, a row is no longer new if a version has learned from its group."""
    lines_a, lines_b = (side.places.positions for side in sides)
    _, first, second = np.intersect1d(lines_a, lines_b, assume_unique=True, return_indices=True)
    is_new = ~(seen[0][first] | seen[1][second])
    scored = [sides[0].scored.take(first), sides[1].scored.take(second)]
    for each in scored:
        if by_group and each.groups is not None:
            is_new &= ~np.isin(each.groups, each.groups[~is_new])
    scored = [each.take(np.flatnonzero(is_new)) for each in scored]
    rows = int(is_new.sum())
    groups = next((each.groups for each in scored if each.groups is not None), None)
    group_count = None if groups is None else len(np.unique(groups))
    _refuse_too_few(rows, len(is_new), group_count, scored[0].truth if scored[0].classes else None)
    if groups is None and any(version.card["split"] == "latest" for version in pair):
        groups = periods(np.arange(rows))
    weights = next((each.weights for each in scored if each.weights is not None), None)
    a, b = (
        Side(replace(each, groups=groups, weights=weights), version.predictor.model.threshold)
        for each, version in zip(scored, pair, strict=True)
    )
    if (of_a := a.score(metric)) is None or (of_b := b.score(metric)) is None:
        raise Invalid("too_few_rows", f"These rows all have one outcome, so they have no {metric}.")
    difference, reach = of_b - of_a, reach_of_difference(a, b, metric)
    is_tie = abs(difference) <= reach + _ROUNDING * abs(of_a)
    if rows < len(is_new):
        message = f"Left out {counted(len(is_new) - rows, 'row')} that one of them learned from."
        findings.append(finding("seen_rows", message))
    return Comparison(
        models={"a": pair[0].ref, "b": pair[1].ref},
        rows=rows,
        groups=group_count,
        metric=metric,
        a=of_a,
        b=of_b,
        difference=difference,
        difference_ci=(difference - reach, difference + reach),
        verdict="tie" if is_tie else "b" if b_is_ahead(difference, metric) else "a",
        agreement=agreement(a, b),
        findings=findings,
    )


def _refuse_too_few(rows: int, total: int, groups: int | None, classes: Truth | None) -> None:
    if rows < _FEWEST_ROWS:
        needed = f"{_FEWEST_ROWS} rows"
    elif groups is not None and groups < _FEWEST_GROUPS:
        needed = f"{_FEWEST_GROUPS} groups"
    elif classes is not None and np.count_nonzero(np.bincount(classes) >= _FEWEST_OF_A_CLASS) < 2:
        needed = f"{_FEWEST_OF_A_CLASS} rows each of two classes"
    else:
        return
    raise Invalid(
        "too_few_rows",
        f"Of {counted(total, 'labelled row')}, {rows:,} are new to both versions: too few for "
        f"a fair comparison, which needs {needed}. Send a file of new labelled rows.",
    )
