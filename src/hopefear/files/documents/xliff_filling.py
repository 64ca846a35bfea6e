"""Filling in an XLIFF file by editing its text, so that nothing else in it changes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hopefear.errors import InputError, warn
from hopefear.files.documents.drafts import (
    AUTHOR,
    Draft,
    Edit,
    FileTranslation,
    Translate,
    check_language,
    doubts,
    edited,
)
from hopefear.files.documents.inline import Piece, Tagged, pieces_of
from hopefear.files.documents.markup import (
    FORBIDDEN,
    XmlFile,
    inherited,
    name_beside,
    name_of,
    spelt,
)
from hopefear.files.documents.xliff import DRAFT_1, DRAFT_2, UNTRANSLATED, segments_of, sides_of

_SETTLED = ("final", "signed-off", "reviewed")  # an empty target is then meant to be empty
_TRADOS_LOCKS = "{*}seg-defs/{*}seg[@locked='true']"
_MEMOQ_LOCK = "{MQXliff}locked"
_PO_HEADER = "x-gettext-domain-header"


class _Segment(NamedTuple):
    source: Any  # a `source`, or a mark in a `seg-source`
    target: Any  # None if it has yet to be made
    tagged: Tagged | None  # None unless it is to be filled


class _Filled(NamedTuple):
    segment: _Segment
    content: str  # as XML
    draft: Draft


def fill_xliff(
    source: str, data: bytes, translate: Translate, language: str | None
) -> tuple[bytes, FileTranslation]:
    """`language` is what `translate` writes, if that is known."""
    file = XmlFile(source, data)
    if (kind := name_of(file.root)) != "xliff":
        raise InputError(
            f"{source} is XML of the kind <{kind}>, not XLIFF; export it as XLIFF, "
            "or pass --plain to translate its lines as text"
        )
    stated = [x.get("target-language") for x in file.root.iterfind("{*}file")]
    check_language(source, filter(None, [file.root.get("trgLang"), *stated]), language)
    units = {x: list(_segments_1(x)) for x in file.root.iter("{*}trans-unit")}
    units |= {x: list(_segments_2(x)) for x in file.root.iter("{*}unit")}
    gaps = (each for segments in units.values() for each in segments)
    drafts = translate({x.tagged.text: x.source.sourceline for x in gaps if x.tagged})

    result, edits = FileTranslation("xliff"), list[Edit]()
    for unit, segments in units.items():
        if filled := list(_filled(file, segments, drafts, result)):
            edits += (_edits_2 if name_of(unit) == "unit" else _edits_1)(file, unit, filled)
    if edits and file.root.get("srcLang") and not file.root.get("trgLang"):
        if not language:
            warn(f"{source} names no target language, so it gets `und`; pass --language")
        edits.append(_with(file, file.root, {"trgLang": (language or "und").replace("_", "-")}))
    return edited(file.text, edits).encode(file.encoding, "xmlcharrefreplace"), result


def _segments_1(unit: Any) -> Iterator[_Segment]:
    source, segmented, target = sides_of(unit)
    state = "" if target is None else target.get("state", "")
    is_open = not (
        inherited(unit, "translate") == "no"
        or unit.get("approved") == "yes"
        or unit.get(_MEMOQ_LOCK) == "locked"
        or unit.get("restype") == _PO_HEADER
    )
    sources, targets = segments_of(segmented), segments_of(target)
    if not sources:
        yield from _segment(source, target, state, is_open)
        return
    locked = {each.get("id") for each in unit.iterfind(_TRADOS_LOCKS)}
    # A target without marks is either translated as a whole, or made anew.
    is_anew = not targets and _is_gap(source, target, state)
    for key, mark in sources.items():
        is_fillable = is_open and key not in locked and (is_anew or key in targets)
        yield from _segment(mark, targets.get(key), state, is_fillable)


def _segments_2(unit: Any) -> Iterator[_Segment]:
    is_open, protecting = inherited(unit, "translate") != "no", set[object]()
    for part in unit.iterchildren("{*}segment", "{*}ignorable"):
        source, _, target = sides_of(part)
        found = list(_segment(source, target, part.get("state", ""), is_open, protecting))
        yield from found if name_of(part) == "segment" else ()


def _segment(
    source: Any, target: Any, state: str, is_open: bool, protecting: set[object] | None = None
) -> Iterator[_Segment]:
    """Nothing for an empty source."""
    if source is not None and (pieces := pieces_of(source, protecting)):
        is_gap = is_open and _is_gap(source, target, state)
        yield _Segment(source, target, Tagged(pieces) if is_gap else None)


def _is_gap(source: Any, target: Any, state: str) -> bool:
    """Whatever the state, a target that holds anything but a copy is somebody's work."""
    if target is None:
        return state not in _SETTLED
    original, text = ("" if x is None else "".join(x.itertext()) for x in (source, target))
    if not (len(target) or text.strip() or (text and text == original)):
        return state not in _SETTLED
    return state in UNTRANSLATED and text.split() in ([], original.split())


def _filled(
    file: XmlFile,
    segments: Sequence[_Segment],
    drafts: Mapping[str, Draft],
    result: FileTranslation,
) -> Iterator[_Filled]:
    """Yield the segments whose drafts can be used, and count them all."""
    for segment in segments:
        if not segment.tagged:
            result.kept += 1
            continue
        draft = drafts[segment.tagged.text]
        pieces = segment.tagged.restored(draft.text)
        if pieces is None or FORBIDDEN.search(draft.text):
            result.failed.append(segment.source.sourceline)
        else:
            result.count([draft])
            yield _Filled(segment, "".join(_written(file, each) for each in pieces), draft)


def _written(file: XmlFile, piece: Piece) -> str:
    if isinstance(piece, str):
        return file.escaped(piece)
    if piece.element is None:
        return file.escaped(piece.text)
    if piece.part == "whole":
        return file.whole(piece.element)
    return (file.start_tag if piece.part == "start" else file.end_tag)(piece.element)


def _edits_1(file: XmlFile, unit: Any, filled: Sequence[_Filled]) -> Iterator[Edit]:
    source, segmented, target = sides_of(unit)
    last = source if segmented is None else segmented
    is_remembered = all(each.draft.from_memory for each in filled)
    state = DRAFT_1 | ({"state-qualifier": "leveraged-tm"} if is_remembered else {})
    if filled[0].segment.source is source:
        yield _target(file, last, target, filled[0].content, state)
    elif segments_of(target):
        yield _with(file, target, state)
        yield from (_holding(file, each.segment.target, each.content) for each in filled)
    else:
        contents, place = {x.segment.source: x.content for x in filled}, file.places[segmented]
        marks = (_holding(file, x, contents.get(x, "")) for x in segments_of(segmented).values())
        yield _target(
            file, last, target, edited(file.text, marks, place.opened, place.closing), state
        )
    if remark := doubts([each.draft for each in filled]):
        note = _element(unit, "note", spelt({"from": AUTHOR}), file.escaped(remark))
        yield _after(file, last if target is None else target, note)


def _edits_2(file: XmlFile, unit: Any, filled: Sequence[_Filled]) -> Iterator[Edit]:
    if remark := doubts([each.draft for each in filled]):
        attributes = spelt({"category": AUTHOR, "appliesTo": "target"})
        note = _element(unit, "note", attributes, file.escaped(remark))
        if notes := unit.findall("{*}notes/{*}note"):
            yield _after(file, notes[-1], note)
        else:
            first = next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
            start = file.places[first].start
            yield Edit(start, start, _element(unit, "notes", "", note) + file.indent(first))
    for (source, target, _), content, _ in filled:
        yield _with(file, source.getparent(), DRAFT_2)
        yield _target(file, source, target, content, {})


def _target(
    file: XmlFile, source: Any, target: Any, content: str, state: Mapping[str, str]
) -> Edit:
    if target is not None:
        return _holding(file, target, content, state)
    return _after(
        file, source, _element(source, "target", file.scope(source) + spelt(state), content)
    )


def _element(beside: Any, name: str, attributes: str, content: str) -> str:
    name = name_beside(beside, name)
    return f"<{name}{attributes}>{content}</{name}>"


def _after(file: XmlFile, element: Any, text: str) -> Edit:
    end = file.places[element].end
    return Edit(end, end, file.indent(element) + text)


def _with(file: XmlFile, element: Any, attributes: Mapping[str, str]) -> Edit:
    place = file.places[element]
    return Edit(place.start, place.opened, file.start_tag(element, attributes))


def _holding(
    file: XmlFile, element: Any, content: str, state: Mapping[str, str] | None = None
) -> Edit:
    place = file.places[element]
    return Edit(
        place.start, place.end, file.start_tag(element, state) + content + file.end_tag(element)
    )
