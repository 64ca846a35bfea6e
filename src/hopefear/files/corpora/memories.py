"""Translation memories: TMX, and XLIFF 1.2 and 2."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from io import BytesIO
from typing import Any

from lxml import etree

from hopefear.errors import InputError
from hopefear.files.corpora.sheet import Sheet
from hopefear.files.documents.inline import Tagged, pieces_of, plain_text
from hopefear.files.documents.markup import PARSING, inherited, name_of, well_formed
from hopefear.files.documents.xliff import is_unreviewed, segments_of, sides_of

_Units = Iterator[dict[str, Any]]  # each has an element or None for each language

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_SPACES = re.compile(r"[ \t\r\n]+")


def read_xml(source: str, data: bytes, with_codes: bool) -> Sheet:
    """`with_codes` reads a unit again with tags, if its sides all have the same inline codes."""
    readers = {"tu": _of_tmx, "trans-unit": _of_xliff_1, "segment": _of_xliff_2}
    tags = [f"{{*}}{name}" for name in ("header", *readers)]
    records: list[tuple[int, dict[str, str]]] = []
    tagged: list[dict[str, str]] = []
    first = ""
    with well_formed(source):
        elements = etree.iterparse(BytesIO(data), tag=tags, **PARSING)
        for _, element in elements:
            if name_of(element) == "header":
                first = element.get("srclang", "")
            elif inherited(element, "translate") != "no":
                for unit in readers[name_of(element)](element):
                    records.append((element.sourceline, _plain(unit)))
                    tagged.append(_tagged(unit) if with_codes else {})
            element.clear()
    if (root := name_of(elements.root)) not in ("tmx", "xliff"):
        raise InputError(f"{source} is XML of the kind <{root}>; export it as TMX or XLIFF")
    sheet = Sheet.of_records(source, records, first)
    if not any(tagged):
        return sheet
    rows = [
        (line, list(map(texts.get, sheet.names, cells)))
        for texts, (line, cells) in zip(tagged, sheet.rows)
    ]
    return replace(sheet, tagged_rows=rows)


def _of_tmx(unit: Any) -> _Units:
    yield {
        variant.get(_LANGUAGE, variant.get("lang", "")).lower(): variant.find("{*}seg")
        for variant in unit.iterfind("{*}tuv")
    }


def _of_xliff_1(unit: Any) -> _Units:
    names = [inherited(unit, f"{side}-language") or side for side in ("source", "target")]
    source, segmented, target = sides_of(unit)
    if target is None or is_unreviewed(target):
        return
    sources, targets = segments_of(segmented), segments_of(target)
    pairs = [(mark, targets.get(key)) for key, mark in sources.items() if targets]
    yield from (_named(names, *pair) for pair in pairs or [(source, target)])


def _of_xliff_2(segment: Any) -> _Units:
    if is_unreviewed(segment):
        return
    names = [inherited(segment, "srcLang") or "source", inherited(segment, "trgLang") or "target"]
    yield _named(names, segment.find("{*}source"), segment.find("{*}target"))


def _named(names: list[str], source: Any, target: Any) -> dict[str, Any]:
    distinct = names if names[0].lower() != names[1].lower() else ["source", "target"]
    return {name.lower(): side for name, side in zip(distinct, (source, target))}


def _plain(unit: Mapping[str, Any]) -> dict[str, str]:
    return {name: "" if x is None else _SPACES.sub(" ", plain_text(x)) for name, x in unit.items()}


def _tagged(unit: Mapping[str, Any]) -> dict[str, str]:
    """Nothing, unless there are codes within the text and every side has the first one's."""
    if not unit or not all(side is not None and len(side) for side in unit.values()):
        return {}
    sides = [Tagged(pieces_of(side)) for side in unit.values()]
    texts = [side.numbered_as(sides[0]) or "" for side in sides]
    if not sides[0].codes or not all(texts):
        return {}
    return {name: _SPACES.sub(" ", text) for name, text in zip(unit, texts)}
