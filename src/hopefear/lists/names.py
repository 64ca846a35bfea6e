"""Feature names. A label with several values, `tm= 1 2`, makes the columns `tm[0]` and `tm[1]`."""

import re
from collections.abc import Iterable

# The label of values that came without one. They pair with weights by position.
UNNAMED = "feature"
# What a spreadsheet calls its closing row, in lower case.
TOTAL_CAPTIONS = ("total", "totals", "grand total", "sum")

_COMPONENT = re.compile(r"(.+)\[(0|[1-9][0-9]{0,8})\]", re.DOTALL)


def column_names(label: str, width: int) -> list[str]:
    return [label] if width == 1 else [f"{label}[{index}]" for index in range(width)]


def label_of(name: str) -> str:
    match = _COMPONENT.fullmatch(name) if name.endswith("]") else None
    return match[1] if match else name


def by_label(names: Iterable[str]) -> dict[str, list[str]]:
    """Group column names under their labels; any other name is a label by itself."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(label_of(name), []).append(name)
    whole = {}
    for label, members in groups.items():
        ordered = column_names(label, len(members))
        if set(ordered) == set(members):
            whole[label] = ordered
        else:
            whole.update({name: [name] for name in members})
    return whole
