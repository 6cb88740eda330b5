"""Finding a column by name, whatever its case and surrounding spaces."""

from collections import defaultdict
from collections.abc import Iterable

from app.errors import Invalid, listed, quoted
from app.model.values import folded, shown


def match_names(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """Each wanted name that is present, to its spelling there. An exact match wins."""
    wanted, present = list(wanted), dict.fromkeys(present)
    matches = {name: name for name in wanted if name in present}
    if len(matches) == len(wanted):
        return matches
    near = defaultdict(list)
    for name in present:
        if name not in matches:
            near[folded(name)].append(name)
    taken: dict[str, str] = {}
    for name in wanted:
        if name in matches or not (found := near.get(folded(name))):
            continue
        found = [other for other in found if shown(other) == shown(name)] or found
        if len(found) > 1 or taken.setdefault(found[0], name) != name:
            rivals = found if len(found) > 1 else [taken[found[0]], name]
            detail = f"{quoted(name)} is ambiguous: {listed(rivals)} differ only in case or spaces."
            raise Invalid("ambiguous_column", f"{detail} Spell the name exactly.")
        matches[name] = found[0]
    return matches


def spelled_as(names: list[str], present: Iterable[str], where: str) -> list[str]:
    """Each of a model's columns as `present` spells it."""
    found = match_names(names, present)
    if absent := [name for name in names if name not in found]:
        detail = f"{where} lacks {listed(absent)}, which the model needs."
        raise Invalid("missing_feature", f"{detail} Send it as null or blank if it is unknown.")
    return [found[name] for name in names]
