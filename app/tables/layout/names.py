"""Gives each column a name of its own."""

from app.errors import Finding, Invalid, finding, listed
from app.model.values import folded, shown
from app.tables.options import ReadOptions


def own_names(names: list[str], options: ReadOptions) -> tuple[list[str], list[Finding]]:
    """The file's names for its columns, or the user's."""
    if options.column_names and len(options.column_names) != len(names):
        detail = f"column_names has {len(options.column_names)} names for {len(names)} columns."
        raise Invalid("invalid_field", f"{detail} Give one for each.")
    findings: list[Finding] = []
    return unique_names(options.column_names or names, findings), findings


def unique_names(given: list[str], findings: list[Finding]) -> list[str]:
    """Name the blank and repeated columns, never with a name that the file already uses."""
    given = [shown(name) for name in given]
    taken, names, renamed = set(map(folded, given)), {}, []
    for position, name in enumerate(given, 1):
        if not name or name in names:
            stem = name = name or f"column_{position}"
            copy = 1
            while folded(name) in taken:
                copy += 1
                name = f"{stem}_{copy}"
            taken.add(folded(name))
            renamed.append(name)
        names[name] = position
    if renamed:
        message = f"Columns with a blank or repeated name are now called {listed(renamed)}."
        findings.append(finding("renamed_columns", message, renamed))
    return list(names)
