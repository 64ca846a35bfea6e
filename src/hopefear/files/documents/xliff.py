"""What XLIFF's states and marks mean, to the corpus reader and to the filler alike."""

from typing import Any

from hopefear.files.documents.drafts import AUTHOR

UNTRANSLATED = ("new", "needs-translation", "initial")
# How a filled target of version 1 is marked, and a filled segment of version 2.
DRAFT_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
DRAFT_2 = {"state": "translated", "subState": f"{AUTHOR}:needs-review"}


def is_unreviewed(element: Any) -> bool:
    """Whether a target or a segment is marked as untranslated, or as a machine's draft."""
    is_draft = any(all(element.get(x) == y for x, y in each.items()) for each in (DRAFT_1, DRAFT_2))
    return is_draft or element.get("state") in UNTRANSLATED


def sides_of(unit: Any) -> tuple[Any, Any, Any]:
    """A unit's source, its segmented source and its target. Any may be None."""
    return unit.find("{*}source"), unit.find("{*}seg-source"), unit.find("{*}target")


def segments_of(side: Any) -> dict[str, Any]:
    """Version 1 marks segments within a side."""
    marks = () if side is None else side.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid"): mark for mark in marks}
