"""XML as lxml reads it, and where each element stands in the file's own text."""

import codecs
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from lxml import etree

from hopefear.errors import InputError, line_error

# Nothing outside the file is read, whatever entities it declares. An embedded original document is
# one huge text.
PARSING: Any = {
    "resolve_entities": "internal",
    "remove_comments": True,
    "remove_pis": True,
    "huge_tree": True,
}
_INSIDE = r"""(?:[^"'>\[]++|"[^"]*+"|'[^']*+')*+"""
# In a well-formed file, every `<` outside these opens one of them.
_MARKUP = re.compile(
    rf"<(?:!--.*?-->|!\[CDATA\[.*?\]\]>|\?.*?\?>|!{_INSIDE}.|(?P<tag>{_INSIDE})>)", re.DOTALL
)
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_ESCAPED = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_BY_OPENING = {
    codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be", codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be",
    b"<\0": "utf-16-le", b"\0<": "utf-16-be",
}  # fmt: skip
FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Place(NamedTuple):
    """The content lies between `opened` and `closing`. For `<x/>`, both are `end`."""

    start: int
    opened: int
    closing: int
    end: int


class XmlFile:
    """lxml would write quotation marks, entities and empty elements its own way, so edits are made
    to `text`."""

    def __init__(self, source: str, data: bytes) -> None:
        with well_formed(source):
            self.root = etree.fromstring(data, etree.XMLParser(**PARSING))
        marked = (name for opening, name in _BY_OPENING.items() if data.startswith(opening))
        self.encoding = next(marked, self.root.getroottree().docinfo.encoding)
        try:
            self.text = data.decode(self.encoding)
        except (LookupError, UnicodeError):
            raise InputError(f"cannot edit {source} in {self.encoding}; save it as UTF-8") from None
        self.newline = "\r\n" if self.text.partition("\n")[0].endswith("\r") else "\n"
        elements, places = list(self.root.iter(etree.Element)), _places(self.text)
        if len(elements) != len(places):
            raise InputError(
                f"{source} has entities that hold elements; expand them, as `xmllint --noent` does"
            )
        self.places = dict(zip(elements, places))

    def start_tag(self, element: Any, attributes: Mapping[str, str] | None = None) -> str:
        """The tag as written, with these attributes set. It is never that of an empty element."""
        place, missing = self.places[element], dict(attributes or {})

        def changed(found: re.Match[str]) -> str:
            if (name := found[1]) not in missing:
                return found[0]
            return f'{found[0][: found.start(1) - found.start()]}{name}="{missing.pop(name)}"'

        tag = _ATTRIBUTE.sub(changed, self.text[place.start : place.opened - 1])
        return f"{tag.removesuffix('/').rstrip() if tag.endswith('/') else tag}{spelt(missing)}>"

    def end_tag(self, element: Any) -> str:
        place = self.places[element]
        return (
            self.text[place.closing : place.end] or f"</{name_beside(element, name_of(element))}>"
        )

    def whole(self, element: Any) -> str:
        place = self.places[element]
        return self.text[place.start : place.end]

    def scope(self, element: Any) -> str:
        """Those of its attributes without which a copy of its content would read otherwise."""
        found = _ATTRIBUTE.finditer(self.start_tag(element))
        return "".join(x[0] for x in found if x[1].startswith(("xmlns", "xml:space")))

    def indent(self, element: Any) -> str:
        """The line break and spaces before it, if it opens a line."""
        start = self.places[element].start
        before = self.text[self.text.rfind(">", 0, start) + 1 : start]
        return (
            self.newline + before.rpartition("\n")[2] if "\n" in before and before.isspace() else ""
        )

    def escaped(self, text: str) -> str:
        return text.translate(_ESCAPED).replace("\n", self.newline)


@contextmanager
def well_formed(source: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        raise line_error(source, error.lineno or 1, f"not well-formed XML: {error.msg}") from None


def name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def name_beside(element: Any, name: str) -> str:
    """A name in the element's namespace."""
    return f"{element.prefix}:{name}" if element.prefix else name


def inherited(element: Any, attribute: str) -> str:
    values = (each.get(attribute) for each in (element, *element.iterancestors()))
    return next(filter(None, values), "")


def spelt(attributes: Mapping[str, str]) -> str:
    """The values must need no escapes."""
    return "".join(f' {name}="{value}"' for name, value in attributes.items())


def _places(text: str) -> list[Place]:
    """In the order of their start tags."""
    places: list[Place] = []
    unclosed: list[int] = []
    for found in _MARKUP.finditer(text):
        if not (tag := found["tag"]):
            continue
        start, end = found.span()
        if tag[0] == "/":
            at = unclosed.pop()
            places[at] = Place(*places[at][:2], start, end)
        else:
            if tag[-1] != "/":
                unclosed.append(len(places))
            places.append(Place(start, end, end, end))
    return places
