"""Translation memories: TMX, XLIFF 1.2 and 2, and gettext's PO."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import polib
from lxml import etree

from hopefear.errors import line_error
from hopefear.text.corpora.sheet import Sheet
from hopefear.text.files import Block

_Records = Iterator[dict[str, str]]

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the markup of the original document. The last two stand between words.
_CODES, _BREAKS = ("bpt", "ept", "it", "ut", "ph", "x"), ("ph", "x")
_UNTRANSLATED = ("new", "needs-translation")
# With more, the first two forms are not those for one and for several.
_MOST_PLURAL_FORMS = 3


def read_xml(source: str, data: bytes) -> Sheet:
    """Nothing outside the file is read, whatever entities it declares."""
    readers = {"tu": _of_tmx, "trans-unit": _of_xliff_1, "segment": _of_xliff_2}
    options: Any = {"resolve_entities": "internal", "remove_comments": True, "remove_pis": True}
    tags = [f"{{*}}{name}" for name in ("header", *readers)]
    records: list[tuple[int, dict[str, str]]] = []
    first = ""
    try:
        for _, element in etree.iterparse(BytesIO(data), tag=tags, **options):
            if _name(element) == "header":
                first = element.get("srclang", "")
            elif _inherited(element, "translate") != "no":
                records += ((element.sourceline, x) for x in readers[_name(element)](element))
            element.clear()
    except etree.XMLSyntaxError as error:
        raise line_error(source, error.lineno or 1, f"not well-formed XML: {error.msg}") from None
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
    pairs = [(own, targets.get(key)) for key, own in sources.items() if targets]
    yield from (_record(names, *pair) for pair in pairs or [(source, target)])


def _segments(side: Any) -> dict[str, Any]:
    marks = () if side is None else side.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid"): mark for mark in marks}


def _of_xliff_2(segment: Any) -> _Records:
    names = [_inherited(segment, "srcLang") or "source", _inherited(segment, "trgLang") or "target"]
    yield _record(names, segment.find("{*}source"), segment.find("{*}target"))


def _record(names: list[str], source: Any, target: Any) -> dict[str, str]:
    distinct = names if names[0].lower() != names[1].lower() else ["source", "target"]
    return {name.lower(): _text(side) for name, side in zip(distinct, (source, target))}


def _text(element: Any) -> str:
    return "" if element is None else re.sub(r"[ \t\r\n]+", " ", "".join(_pieces(element)))


def _pieces(element: Any) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if _name(child) not in _CODES:
            yield from _pieces(child)
        yield " " * (_name(child) in _BREAKS) + (child.tail or "")


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _inherited(element: Any, attribute: str) -> str:
    values = (each.get(attribute) for each in (element, *element.iterancestors()))
    return next(filter(None, values), "")


def read_po(block: Block) -> Sheet:
    """Fuzzy, obsolete and untranslated entries are left out."""
    # polib ends lines at characters such as U+2028 too.
    text = "\n".join(" ".join(line.splitlines()) for line in block.lines())
    try:
        entries = polib.pofile(text + "\n", encoding="utf-8").translated_entries()
    except (OSError, ValueError, KeyError, IndexError) as error:
        line = re.search(r"\(line (\d+)\)", str(error))
        problem = "not a line of a PO file; check its quotation marks"
        raise line_error(block.source, int(line[1]) if line else 1, problem) from None
    rows = []
    for entry in entries:
        forms = [entry.msgstr_plural[key] for key in sorted(entry.msgstr_plural)] or [entry.msgstr]
        pairs = [entry.msgid, forms[0]], [entry.msgid_plural, forms[:2][-1]]
        if len(forms) <= _MOST_PLURAL_FORMS:
            rows += [(entry.linenum or 1, pair) for pair in pairs if pair[0]]
    return Sheet(block.source, ["source", "target"], rows)
