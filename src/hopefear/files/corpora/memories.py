"""Translation memories: TMX, and XLIFF 1.2 and 2."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from lxml import etree

from hopefear.errors import InputError, line_error
from hopefear.files.corpora.sheet import Sheet

_Records = Iterator[dict[str, str]]

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the markup of the original document. The last two stand between words.
_CODES, _BREAKS = ("bpt", "ept", "it", "ut", "ph", "x"), ("ph", "x")
_UNTRANSLATED = ("new", "needs-translation")
# Tracked changes keep deleted text: Trados' in marks of these types, memoQ's with this attribute.
_DELETED, _MEMOQ_CHANGE = ("x-sdl-deleted", "x-sdl-feedback-deleted"), "{MQXliff}tctype"


def read_xml(source: str, data: bytes) -> Sheet:
    """Nothing outside the file is read, whatever entities it declares."""
    readers = {"tu": _of_tmx, "trans-unit": _of_xliff_1, "segment": _of_xliff_2}
    options: Any = {"resolve_entities": "internal", "remove_comments": True, "remove_pis": True}
    tags = [f"{{*}}{name}" for name in ("header", *readers)]
    records: list[tuple[int, dict[str, str]]] = []
    first = ""
    try:
        # An embedded original document is one huge text.
        elements = etree.iterparse(BytesIO(data), tag=tags, huge_tree=True, **options)
        for _, element in elements:
            if _name(element) == "header":
                first = element.get("srclang", "")
            elif _inherited(element, "translate") != "no":
                records += ((element.sourceline, x) for x in readers[_name(element)](element))
            element.clear()
    except etree.XMLSyntaxError as error:
        raise line_error(source, error.lineno or 1, f"not well-formed XML: {error.msg}") from None
    if (root := _name(elements.root)) not in ("tmx", "xliff"):
        raise InputError(f"{source} is XML of the kind <{root}>; export it as TMX or XLIFF")
    return Sheet.of_records(source, records, first)


def _of_tmx(unit: Any) -> _Records:
    yield {
        variant.get(_LANGUAGE, variant.get("lang", "")).lower(): _text(variant.find("{*}seg"))
        for variant in unit.iterfind("{*}tuv")
    }


def _of_xliff_1(unit: Any) -> _Records:
    names = [_inherited(unit, f"{side}-language") or side for side in ("source", "target")]
    source, segmented, target = (unit.find(f"{{*}}{x}") for x in ("source", "seg-source", "target"))
    if target is None or target.get("state") in _UNTRANSLATED:
        return
    sources, targets = _segments(segmented), _segments(target)
    pairs = [(mark, targets.get(key)) for key, mark in sources.items() if targets]
    yield from (_record(names, *pair) for pair in pairs or [(source, target)])


def _segments(side: Any) -> dict[str, Any]:
    marks = () if side is None else side.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid"): mark for mark in marks}


def _of_xliff_2(segment: Any) -> _Records:
    if segment.get("state") == "initial":
        return
    names = [_inherited(segment, "srcLang") or "source", _inherited(segment, "trgLang") or "target"]
    yield _record(names, segment.find("{*}source"), segment.find("{*}target"))


def _record(names: list[str], source: Any, target: Any) -> dict[str, str]:
    distinct = names if names[0].lower() != names[1].lower() else ["source", "target"]
    return {name.lower(): _text(side) for name, side in zip(distinct, (source, target))}


def _text(element: Any) -> str:
    return "" if element is None else re.sub(r"[ \t\r\n]+", " ", "".join(_pieces(element)))


def _pieces(element: Any) -> Iterator[str]:
    if not len(element):
        yield element.text or ""
        return
    walk = etree.iterwalk(element, events=("start", "end"))
    for event, node in walk:
        if event == "end":
            yield "" if node is element else " " * (_name(node) in _BREAKS) + (node.tail or "")
        elif _is_text(node):
            yield node.text or ""
        else:
            walk.skip_subtree()


def _is_text(node: Any) -> bool:
    is_deleted = node.get("mtype") in _DELETED or node.get(_MEMOQ_CHANGE) == "del"
    return not is_deleted and _name(node) not in _CODES


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _inherited(element: Any, attribute: str) -> str:
    values = (each.get(attribute) for each in (element, *element.iterancestors()))
    return next(filter(None, values), "")
