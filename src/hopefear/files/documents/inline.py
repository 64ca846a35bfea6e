"""The inline codes of XLIFF and TMX, as tags that a translator carries through.

Whatever its element, a pair of codes is `<g id="1">` and `</g>`, and any other `<x id="2"/>`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from lxml import etree

from hopefear.files.documents.markup import name_of

_TAG = re.compile(r'(<g id="[0-9]+">|</g>|<x id="[0-9]+"/>)')
# These hold the markup of the original document, or nothing. The first two stand between words.
_BREAKS = ("ph", "x")
_STARTS = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}  # by their ends
_OPAQUE = {*_BREAKS, *_STARTS, *_STARTS.values(), "it", "ut", "cp"}
# Tracked changes keep deleted text: Trados' in marks of these types, memoQ's with this attribute.
_DELETED = ("x-sdl-deleted", "x-sdl-feedback-deleted")
_ADDED = ("x-sdl-added", "x-sdl-feedback-added")
_MEMOQ_CHANGE = "{MQXliff}tctype"


@dataclass(eq=False)
class Code:
    """An element or one of its two tags, or without an element, text that must not change."""

    element: Any
    part: Literal["whole", "start", "end"] = "whole"
    text: str = ""  # what stands for it in plain text

    @property
    def name(self) -> str:
        return "" if self.element is None else name_of(self.element)

    def first_of(self, *attributes: str) -> str:
        values = () if self.element is None else map(self.element.get, attributes)
        return next(filter(None, values), "")

    @property
    def opens(self) -> bool:
        return self.part == "start" or self.name in _STARTS.values()

    @property
    def closes(self) -> bool:
        return self.part == "end" or self.name in _STARTS

    @property
    def pair(self) -> object:
        """What a start and its end have in common."""
        if self.part != "whole":
            return self.element
        return _STARTS.get(self.name, self.name), self.first_of("startRef", "rid", "i", "id")


Piece = str | Code


def pieces_of(element: Any, protecting: set[object] | None = None) -> list[Piece]:
    """`protecting` has the open ranges that are not to be translated, which may span segments."""
    protecting, found = set() if protecting is None else protecting, list[Piece]()
    for is_text, run in groupby(filter(None, _walk(element)), lambda x: isinstance(x, str)):
        if is_text:
            text = "".join(map(str, run))
            # Text that looks like one of our tags is carried as a code, and so stays text.
            parts = ["", text] if protecting else _TAG.split(text)
            found += (Code(None, text=x) if at % 2 else x for at, x in enumerate(parts) if x)
            continue
        for code in run:
            assert isinstance(code, Code)
            if code.name == "sm" and code.first_of("translate") == "no":
                protecting.add(code.pair)
            elif code.name == "em":
                protecting.discard(code.pair)
            found.append(code)
    return found


def plain_text(element: Any) -> str:
    if not len(element):
        return element.text or ""
    return "".join(x if isinstance(x, str) else x.text for x in _walk(element))


def _walk(element: Any) -> Iterator[Piece]:
    yield element.text or ""
    walk = etree.iterwalk(element, events=("start", "end"))
    ends: list[Piece] = []
    for event, node in walk:
        if node is element:
            continue
        if event == "end":
            yield from (ends.pop(), node.tail or "")
            continue
        name, kind, change = name_of(node), node.get("mtype"), node.get(_MEMOQ_CHANGE)
        if kind in _DELETED or change == "del":
            ends.append("")
            walk.skip_subtree()
        elif name in _OPAQUE or not (len(node) or node.text):
            ends.append(Code(node, text=" " * (name in _BREAKS)))
            walk.skip_subtree()
        elif kind == "protected" or node.get("translate") == "no":
            ends.append(Code(node, text="".join(node.itertext())))
            walk.skip_subtree()
        else:
            is_change = kind in _ADDED or change
            ends.append("" if is_change else Code(node, "end"))
            yield from ("" if is_change else Code(node, "start"), node.text or "")


class Tagged:
    """A segment as `text` with tags. Pairs around all of it are left out, so that it reads as the
    same sentence does without them."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.ends = _ends(pieces)
        depth = 0
        while 2 * depth < len(pieces) and self.ends.get(pieces[depth]) is pieces[-1 - depth]:
            depth += 1
        self.before, self.after = pieces[:depth], pieces[len(pieces) - depth :]
        self.pieces = pieces[depth : len(pieces) - depth]
        closing = set(self.ends.values())
        self.codes = [x for x in self.pieces if isinstance(x, Code) and x not in closing]
        self.tags = {code: self._tag(code, number) for number, code in enumerate(self.codes, 1)}
        self.text = self._with(self.tags)

    def restored(self, translation: str) -> list[Piece] | None:
        """The translation with its codes, or None unless each is there once and in order."""
        unused = {tag: code for code, tag in self.tags.items()}
        found: list[Piece] = []
        unclosed: list[Code] = []
        for at, part in enumerate(_TAG.split(translation)):
            if at % 2 == 0:
                found.append(part)
            elif part == "</g>" and unclosed:
                found.append(unclosed.pop())
            elif code := unused.pop(part, None):
                found.append(code)
                unclosed += [self.ends[code]] if code in self.ends else []
            else:
                return None
        if unused or unclosed or self._fixed(found) != self._fixed(self.pieces):
            return None
        return (
            [*self.before, *found, *self.after]
            if _has_text(found) >= _has_text(self.pieces)
            else None
        )

    def numbered_as(self, other: "Tagged") -> str | None:
        """This text with the tags of its counterpart, or None if their codes differ."""
        ours, theirs = self._by_identity(), other._by_identity()
        if ours.keys() != theirs.keys():
            return None
        return self._with({code: other.tags[theirs[key]] for key, code in ours.items()})

    def _tag(self, code: Code, number: int) -> str:
        return f'<g id="{number}">' if code in self.ends else f'<x id="{number}"/>'

    def _with(self, tags: dict[Code, str]) -> str:
        return "".join(x if isinstance(x, str) else tags.get(x, "</g>") for x in self.pieces)

    def _fixed(self, pieces: Sequence[Piece]) -> list[Code]:
        """Halves of pairs that overlap or leave the segment, and codes that must not move."""
        codes = (x for x in pieces if isinstance(x, Code) and x in self.tags)
        return [
            x
            for x in codes
            if ((x.opens or x.closes or x.name == "it") and x not in self.ends)
            or x.first_of("canReorder") in ("no", "firstNo")
        ]

    def _by_identity(self) -> dict[object, Code]:
        found, seen = dict[object, Code](), Counter[object]()
        for code in self.codes:
            content = (
                code.text if code.element is None else code.name in _OPAQUE and code.element.text
            )
            key = code.name, code in self.ends, code.first_of("x", "id", "mid", "i") or content
            seen[key] += 1
            found[key, seen[key]] = code
        return found


def _ends(pieces: Sequence[Piece]) -> dict[Piece, Code]:
    """Each start's end, for the pairs that nest. Where two overlap, an element's tags win."""
    ends: dict[Piece, Code] = {}
    levels: list[list[Code]] = [[]]  # the unclosed starts within each open element
    for code in pieces:
        if isinstance(code, str):
            continue
        unclosed = levels[-1]
        if code.part == "start":
            levels.append([code])
        elif code.part == "end":
            ends[levels.pop()[0]] = code
        elif code.opens:
            unclosed.append(code)
        elif code.closes and code.pair in (pairs := [each.pair for each in unclosed]):
            at = len(pairs) - 1 - pairs[::-1].index(code.pair)
            ends[unclosed[at]] = code
            del unclosed[at:]
    return ends


def _has_text(pieces: Sequence[Piece]) -> bool:
    return any(isinstance(x, str) and x.strip() for x in pieces)
