"""Settles a request against its table: the rows, columns, target, model type and split."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.errors import Finding, Invalid, finding, listed, quoted
from app.evaluation.metrics import CLASS_SCORES, ScoreName
from app.features.selection import has_words, select_features, texts_recur
from app.learners.auto import Auto
from app.learners.base import Learner
from app.learners.family_choice import FamilyChoice
from app.learners.linear import Linear
from app.learners.registry import LEARNERS, make_learner
from app.model.arrays import Floats, Ints, Truth
from app.model.names import match_names
from app.model.signature import Signature
from app.model.weights import of_rows
from app.results.metrics import RowCounts
from app.settings import MB, Limits
from app.tables.columns.column import Column
from app.tables.places import Places
from app.tables.table import Table
from app.training.amounts import checked_amount, named_amount
from app.training.default_split import time_order
from app.training.kept_split import Earlier, keeping_held_out
from app.training.outline import AllRows
from app.training.previous import Previous
from app.training.spec import TrainSpec
from app.training.splits import Split, split_rows
from app.training.target import Target, has_target, read_target
from app.training.usable import Dropped, usable_rows, with_weight


@dataclass
class Plan:
    spec: TrainSpec
    limits: Limits
    signature: Signature
    features: list[Column]
    """The table's rows, as the signature reads them."""
    target: Target
    model_type: str
    split: Split
    groups: Ints | None
    group: Column | None
    times: Floats | None
    time: Column | None
    weights: Floats | None
    threshold: float | None
    places: Places
    unused: list[Truth]
    """The values of the columns that tell rows apart, but are no features."""
    findings: list[Finding]
    whole: AllRows | None = None
    """Set if the rows here are only a sample."""
    dropped_before: int = 0
    """Rows of the table that are no longer among those here."""

    @property
    def counts(self) -> RowCounts:
        train, test = len(self.split.train), len(self.split.test)
        dropped = self.dropped_before + len(self.places) - train - test
        own = RowCounts(train=train, test=test, dropped=dropped)
        return self.whole.counts if self.whole else own

    @property
    def group_name(self) -> str | None:
        return self.signature.group.name if self.signature.group else None

    @property
    def learned_rows(self) -> Ints:
        """Those of the served model."""
        split = self.split
        return np.concatenate([split.train, split.test]) if self.spec.refit else split.train

    @property
    def exposures(self) -> Floats | None:
        return next((c.values for c in self.features if c.name == self.signature.exposure), None)

    @property
    def scoring(self) -> ScoreName:
        return self.spec.scoring or ("auc" if self.target.classes else "r2")

    def learner(self, **overrides: Any) -> Learner:
        given = self.spec.hyperparameters | overrides
        is_auto_ridge = self.spec.model_type == "auto" and self.model_type == "linear"
        if is_auto_ridge and not Linear.asks_for_descent(given):
            given = {"penalty": "l2"} | given
        learner = self.make_learner(self.model_type, given)
        if not self.spec.compares:
            return learner
        family = "poisson" if self.signature.exposure else "gaussian"
        linear = {"linear_type": self.model_type, "linear": learner}
        return Auto.parse(linear | {"family": family, "most_bytes": self.limits.fit_mb * MB})

    def make_learner(self, model_type: str, given: dict[str, Any]) -> Learner:
        """With the family that an exposure implies, and checked against the target."""
        target, log_family = self.target, None
        if self.signature.exposure and issubclass(LEARNERS[model_type], FamilyChoice):
            given = {"family": "poisson"} | given
        learner = make_learner(model_type, given)
        if target.classes is None and getattr(learner, "class_weight", None):
            raise _not_for("class_weight", "classes")
        if isinstance(learner, FamilyChoice) and (log_family := learner.log_family):
            used = np.concatenate([self.split.train, self.split.test])
            learner.check_target(target.values[used], has_classes=target.classes is not None)
        if not log_family and (self.signature.exposure or self.spec.scoring == "deviance"):
            raise Invalid(
                "ignored_field",
                f"{'exposure' if self.signature.exposure else 'scoring=deviance'} needs a model "
                "with the family 'poisson', 'gamma' or 'tweedie', such as model_type=linear.",
            )
        return learner


def make_plan(
    table: Table,
    spec: TrainSpec,
    limits: Limits,
    previous: Previous,
    earlier: Earlier | None = None,
) -> Plan:
    plan = _make_plan(table, spec, limits, previous, earlier, takes_prose=True)
    if plan.signature.texts and not all(plan.learner(**trial).penalised for trial in spec.grid):
        return _make_plan(table, spec, limits, previous, earlier, takes_prose=False)
    return plan


def _make_plan(
    table: Table,
    spec: TrainSpec,
    limits: Limits,
    previous: Previous,
    earlier: Earlier | None,
    takes_prose: bool,
) -> Plan:
    column = table.column(spec.target, "target")
    exclude = [table.column(name, "exclude") for name in spec.exclude]
    time = _named(table, spec.split_by, "split_by")
    group = _named(table, spec.group_by, "group_by")
    if group and spec.features is None and not has_words(group):
        exclude.append(group)  # held-out rows never have a level that training saw
    weight, exposure = named_amount(table, spec, "weight"), named_amount(table, spec, "exposure")
    exclude += [amount for amount in (weight, exposure) if amount]
    selection = select_features(
        table,
        column,
        spec.features,
        exclude,
        spec.max_levels,
        takes_prose,
        groups_entities=not (spec.group_by or time),
    )
    findings = table.findings + selection.findings
    if not (spec.group_by or time) and selection.repeating_ids:
        group, *others = selection.repeating_ids
        findings.append(_grouped_rows(group, others))
    group = group and group.as_group()
    for used in (column, *selection.features, time, group):
        if used and used.problem:
            raise used.problem
    if column.is_free_text:
        column = column.with_levels()
    dropped, needed = Dropped(), selection.features if spec.missing == "drop" else []
    if not len(rows := usable_rows(column.name, has_target(column), time, needed, dropped)):
        raise dropped.as_refusal()
    if weight:
        weight = checked_amount(table, weight, rows, "weight")
        rows = with_weight(weight, rows, dropped)
    findings += dropped.findings()
    features = selection.features
    if exposure:
        features = [*features, checked_amount(table, exposure, rows, "exposure")]
    weights = weight.values if weight else None
    target = read_target(column, rows, of_rows(weights, rows), spec, previous.positive_class)
    findings += [used.caveat for used in (column, *selection.features) if used.caveat]
    findings += _merged_spellings([column, *selection.features])
    _refuse_ignored_fields(spec, target, is_random=not (group or time))
    groups = group.groups if group else None
    times = _times(time, groups) if time else None
    is_open = not (group or spec.split_by or spec.stratify)
    if is_open and (by_order := _split_by_order(rows, target, features, table.places, spec)):
        split, time, times = by_order
    else:
        if is_open and not spec.group_by and (texts := list(filter(texts_recur, features))):
            group = table.columns[texts[0].name].as_group()
            groups = group.groups
            findings.append(_grouped_rows(group, texts[1:]))
        split = split_rows(rows, target, groups, times, spec)
    if earlier:
        split = keeping_held_out(split, earlier, table, target, groups, spec)
    threshold = spec.threshold
    if threshold is None:
        usual = None if target.positive is None else 0.5
        fresh = Previous(target.name, target.classes, target.positive_class, usual)
        threshold = previous.passed_on(fresh, findings)
    used_names = {each.name for each in (column, *features)} | selection.row_numbers
    unused = [x for x in table.columns.values() if x.name not in used_names]
    is_headerless = column.name.startswith("column_") and table.detected.get("header") is False
    signature = Signature(
        features=tuple(feature.field for feature in features),
        target=target.field,
        group=group.field if group else None,
        headerless_width=len(table.columns) if is_headerless else None,
        weight=weight.field if weight else None,
        exposure=exposure.name if exposure else None,
    )
    return Plan(
        spec=spec,
        limits=limits,
        signature=signature,
        features=features,
        target=target,
        model_type=_model_type(spec, target),
        split=split,
        groups=groups,
        group=group,
        times=times,
        time=time,
        weights=weights,
        threshold=threshold,
        places=table.places,
        unused=[each.cells.identities for each in unused],
        findings=findings + split.findings,
    )


def _grouped_rows(group: Column, others: list[Column]) -> Finding:
    message = (
        f"{quoted(group.name)} repeats, so rows that share it stay on one side of every split. "
        "Else the model would be scored on those it has seen. group_by=none turns this off."
    )
    if others:
        message += f" {listed(c.name for c in others)} repeats too, and may be on both sides."
    return finding("grouped_rows", message, [group.name])


def _merged_spellings(columns: list[Column]) -> list[Finding]:
    if not (merged := [column for column in columns if column.merged]):
        return []
    message = (
        f"Spellings such as {listed(merged[0].merged, 3)} count as one level. To keep them apart, "
        "give the column the type 'code' in column_types."
    )
    return [finding("merged_spellings", message, (column.name for column in merged))]


def _model_type(spec: TrainSpec, target: Target) -> str:
    if spec.model_type != "auto":
        return spec.model_type
    if target.classes is None:
        return "linear"
    return "logistic" if len(target.classes) == 2 else "softmax"


def _named(table: Table, name: str | None, field: str) -> Column | None:
    if not name or (name.lower() == "none" and not match_names([name], table.columns)):
        return None
    return table.column(name, field)


def _split_by_order(
    rows: Ints, target: Target, features: list[Column], places: Places, spec: TrainSpec
) -> tuple[Split, Column, Floats] | None:
    """Unless the cut would leave one side far from its size, or with one value of the target."""
    if not (found := time_order(features, rows, places)):
        return None
    column, times = found
    split = split_rows(rows, target, None, times, spec)
    if not spec.test_size:
        return split, column, times
    share = len(split.test) / len(rows) / spec.test_size
    if not (0.5 <= share <= 2 and all(np.ptp(target.values[x]) for x in (split.train, split.test))):
        return None
    message = (
        f"The rows are in the order of {quoted(column.name)}, so the model is scored on the latest "
        "ones, as it will be used. split_by=none turns this off."
    )
    if not spec.refit:
        message += " It hasn't learned from those rows: refit=true serves one that has."
    split.findings.append(finding("time_order", message, [column.name]))
    return split, column, times


def _times(column: Column, groups: Ints | None) -> Floats:
    """Each row's time. In a group, that is the time of its first row."""
    if not column.is_numeric:
        detail = f"split_by needs numbers or dates, and {quoted(column.name)} holds text."
        raise Invalid("invalid_field", detail)
    if groups is None:
        return column.values
    first = np.full(groups.max() + 1, np.inf)
    np.fmin.at(first, groups, column.values)
    return first[groups]


def _refuse_ignored_fields(spec: TrainSpec, target: Target, is_random: bool) -> None:
    if spec.positive_class is not None and target.positive is None:
        raise _not_for("positive_class", "two classes")
    if spec.exposure and target.classes is not None:
        raise _not_for("exposure", "numbers")
    if spec.threshold is not None and target.classes is None:
        raise _not_for("threshold", "classes")
    if spec.scoring and (spec.scoring in CLASS_SCORES) == (target.classes is None):
        raise _not_for(f"scoring={spec.scoring}", "numbers" if target.classes else "classes")
    if spec.stratify and (target.classes is None or not is_random):
        raise _not_for("stratify", "classes, in rows that are neither grouped nor ordered")


def _not_for(field: str, only: str) -> Invalid:
    return Invalid("ignored_field", f"{field} applies only to a target with {only}. Remove it.")
