"""Two versions, on the rows that neither learned from."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.errors import Finding, Invalid, counted, finding, quoted
from app.evaluation.paired import Side, agreement, b_is_ahead, reach_of_difference
from app.evaluation.seen import (
    Prints,
    are_told_apart,
    fingerprints,
    held_out_mask,
    matches,
    seen_rows,
)
from app.evaluation.uncertainty import periods
from app.model.arrays import Floats, Mask, Truth, distinct
from app.results.life import CompareMetric, Comparison
from app.scoring.evaluate import Labelled, LabelledFiles
from app.scoring.reports import Version
from app.settings import Limits
from app.storage.handles import StoredFile
from app.tables.options import ReadOptions

_FEWEST_ROWS, _FEWEST_GROUPS, _FEWEST_OF_A_CLASS = 30, 8, 5
_ROUNDING = 1e-9
Pair = tuple[Version, Version]


def on_file(
    pair: Pair, path: Path, options: ReadOptions, limits: Limits, metric: CompareMetric
) -> Comparison:
    sides = [LabelledFiles([(path, options)], limits, x.predictor.model).whole() for x in pair]
    seen, findings = [], list[Finding]()
    for version, side in zip(pair, sides, strict=True):
        seen.append(version.seen(side.prints))
        if "seen" not in version.report:
            message = f"{version.ref} kept no hashes, so it may have learned from these rows."
            findings.append(finding("unknown_training_rows", message))
    group = next(filter(None, (version.card["group_by"] for version in pair)), None)
    if group and all(side.scored.groups is None for side in sides):
        message = f"The file has no {quoted(group)}, so its rows count as unrelated. If some share"
        findings.append(
            finding("ungrouped", f"{message} one, the interval is too narrow.", [group])
        )
    return _compared(pair, sides, seen, metric, findings)


def on_own_data(
    pair: Pair,
    files: tuple[Sequence[StoredFile], Sequence[StoredFile]],
    limits: Limits,
    metric: CompareMetric,
) -> Comparison:
    """`files` are each version's datasets."""
    for version in pair:
        if any(each["code"] == "counted_cases" for each in version.card["findings"]):
            detail = f"{version.ref} learned from a frequency table, whose held-out cases have no"
            raise Invalid(
                "not_comparable", f"{detail} rows of their own. Send a file of new cases."
            )
    with ExitStack() as stack:
        distinct: dict[str, tuple[Path, ReadOptions]] = {}
        contents = {}
        for file in {file.id: file for own in files for file in own}.values():
            path = stack.enter_context(pair[0].store.local("datasets", file.id))
            with path.open("rb") as content:  # one table may have been uploaded twice
                contents[file.id] = hashlib.file_digest(content, "sha256").hexdigest()
            distinct.setdefault(contents[file.id], (path, file.options))
        order = sorted(distinct)
        try:
            paths = [distinct[content] for content in order]
            readers = [LabelledFiles(paths, limits, x.predictor.model) for x in pair]
            sides = [reader.whole() for reader in readers]
        except Invalid as error:
            detail = f"One version can't read the other's data. {error.detail}"
            raise Invalid(error.code, f"{detail} Or send a file that both can read.") from None
    seen = [
        _learned(version, side, readers[0].sizes, [order.index(contents[file.id]) for file in own])
        for version, side, own in zip(pair, sides, files, strict=True)
    ]
    return _compared(pair, sides, seen, metric, [], is_own_data=True)


def _learned(version: Version, side: Labelled, sizes: list[int], own_parts: list[int]) -> Mask:
    """In its own files by place, and in the other's by hash."""
    report, starts = version.report, np.cumsum([0, *sizes])
    own_rows = np.concatenate([np.arange(starts[part], starts[part + 1]) for part in own_parts])
    is_own = np.isin(side.places.parts, own_parts)
    if report["context"].get("refit") or not version.card["rows"]["test"]:
        learned = is_own
    elif (was_held := held_out_mask(report, len(own_rows))) is not None:
        learned = np.isin(side.data_rows, own_rows[~was_held])
    else:  # the held-out rows of format 1 can be told by their scores
        held = np.sort(_by_scores(report["truth"], report["outputs"]))
        prints = _by_scores(side.scored.truth, side.scored.outputs)
        learned = is_own & ~seen_rows(prints, held, is_coarse=True, is_sure=True)
    if "seen" in report:
        learned[~is_own] = version.seen(side.prints[~is_own])
    else:
        learned[~is_own] = matches(side.prints[~is_own], np.sort(side.prints[learned]))
    return learned


def _by_scores(truth: Truth, outputs: Floats) -> Prints:
    return fingerprints([truth, *outputs.astype(np.float32).T])


def _in_an_earlier_file(side: Labelled) -> Mask:
    _, first, same = np.unique(side.prints, return_index=True, return_inverse=True)
    return np.asarray(side.places.parts[first[same]] < side.places.parts)


def _compared(
    pair: Pair,
    sides: list[Labelled],
    seen: list[Mask],
    metric: CompareMetric,
    findings: list[Finding],
    is_own_data: bool = False,
) -> Comparison:
    lines_a, lines_b = (side.places.positions for side in sides)
    _, first, second = np.intersect1d(lines_a, lines_b, assume_unique=True, return_indices=True)
    is_new = ~(seen[0][first] | seen[1][second])
    scored = [sides[0].scored.take(first), sides[1].scored.take(second)]
    for each in scored:
        if is_own_data and each.groups is not None:
            is_new &= ~np.isin(each.groups, each.groups[~is_new])
    for version, side, own in zip(pair, sides, (first, second), strict=True):
        if are_told_apart(version.report):  # a file that replaced another may repeat its rows
            is_new &= ~_in_an_earlier_file(side)[own]
    scored = [each.take(np.flatnonzero(is_new)) for each in scored]
    rows = int(is_new.sum())
    groups = next((each.groups for each in scored if each.groups is not None), None)
    group_count = None if groups is None else len(distinct(groups))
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
        message = f"Left out {counted(len(is_new) - rows, 'row')} that aren't new to both versions."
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
