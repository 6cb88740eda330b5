"""What a file of labelled rows says about a version."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from app.errors import Finding, Invalid, counted, finding
from app.evaluation.decline import worse_than_trained
from app.evaluation.metrics import Scored
from app.evaluation.totals import Summed, Totals
from app.evaluation.worst_rows import outlying_rows, worst_rows
from app.model.weights import mean
from app.results.metrics import Context, Metrics, RowCounts
from app.scoring.evaluate import Labelled, LabelledFiles
from app.scoring.reports import Version, points_per_curve
from app.serving.cost import cost

_SAMPLE_CELLS = 200_000


def metrics_of(
    file: LabelledFiles, version: Version, threshold: float | None, points: int, include_seen: bool
) -> Metrics:
    model, seen = version.predictor.model, 0

    def unseen() -> Iterator[Labelled]:
        nonlocal seen
        for chunk in file.chunks(file.limits.exact_cells // cost(model, 1).cells):
            is_seen = version.seen(chunk.prints)
            seen += int(is_seen.sum())
            if len(rows := np.flatnonzero(~is_seen | include_seen)):
                yield chunk._replace(
                    scored=replace(chunk.scored.take(rows), prior=version.report["prior"]),
                    covered=None if chunk.covered is None else chunk.covered[rows],
                    places=chunk.places.take(rows),
                )

    chunks = unseen()
    if (first := next(chunks, None)) is None:
        detail = "The model learned from every row of this file, so its scores would flatter it."
        raise Invalid("seen_rows", f"{detail} Send new rows, or set include_seen=true.")
    scored, outliers, target = first.scored, list[Finding](), version.card["target"]
    if second := next(chunks, None):
        scored = summed = _summed(chain([first, second], chunks), threshold)
        coverage, worst = summed.totals.coverage, summed.totals.worst_rows(first.places)
        outliers += summed.outlying_rows(first.places, target)
    else:
        coverage = None if first.covered is None else mean(first.covered, scored.weights)
        worst = [] if model.classes else worst_rows(scored, first.places)
        outliers += () if model.classes else outlying_rows(scored, first.places, target)
    findings = [*file.findings, *_seen_findings(seen, include_seen, version), *outliers]
    findings += worse_than_trained(scored, version.on_new_rows)
    rows = file.labelled if include_seen else file.labelled - seen
    context = Context(
        task=version.card["task"],
        evaluated_on="file",
        split="none" if scored.groups is None else "grouped",
        rows=RowCounts(train=0, test=rows, dropped=sum(file.sizes) - file.labelled, seen=seen),
        findings=findings,
    )
    if coverage is not None:
        context["interval_coverage"] = coverage
    if worst:
        context["worst_rows"] = worst
    measures = scored.metrics(threshold, points_per_curve(model, points))
    return Metrics(model=version.ref, **context, **measures)


def _summed(chunks: Iterable[Labelled], threshold: float | None) -> Summed:
    """With a sample that thins as the file goes on."""
    totals, samples, step = None, list[Scored](), 1
    for chunk in chunks:
        own = Totals.of(chunk.scored, chunk.covered, chunk.places, threshold)
        totals = totals + own if totals else own
        samples.append(_every(step, chunk.scored))
        while sum(sample.outputs.size for sample in samples) > _SAMPLE_CELLS + len(samples) * 1000:
            samples, step = [_every(2, sample) for sample in samples], 2 * step
    assert totals
    return Summed.of(Scored.joined(samples), totals)


def _every(step: int, scored: Scored) -> Scored:
    count = len(scored.truth)
    return scored.take(np.random.default_rng(0).permutation(count)[: -(-count // step)])


def _seen_findings(seen: int, are_included: bool, version: Version) -> Iterator[Finding]:
    if seen:
        is_guess = "seen_below" in version.report or version.report.get("is_coarse")
        learned = "may have learned" if is_guess else "learned"
        what = "They flatter these scores." if are_included else "They were left out."
        message = f"The model {learned} from {counted(seen, 'row')} of this file. {what}"
        yield finding("seen_rows", message)
