"""gettext's PO files, read as its own tools read them, with the place of every part."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hopefear.errors import line_error, warn
from hopefear.files.lines import Block, blocks_of, read_as

_STRING = r'"((?:[^"\\\n]|\\\r?\n|\\.)*+)"'
_STRINGS = re.compile(_STRING)
_ITEM = re.compile(
    rf"""\s*+(?: (?P<comment>\#.*)
    | (?P<keyword>domain|msgctxt|msgid_plural|msgid|msgstr) (?:\s*\[\s*(?P<form>[0-9]{{1,9}})\s*\])?
      (?P<strings>(?:\s*{_STRING})++)
    | \S )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]+|[0-7]{1,3}|\r\n|.)", re.DOTALL)
ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\'))
_UNESCAPED = ESCAPES | {"\n": "", "\r\n": ""}
_HEADER = re.compile(rf'^[ \t]*msgid\s*""\s*msgstr((?:\s*{_STRING})++)', re.MULTILINE)
CHARSET = re.compile(r"charset=([\w.:-]+)")
FLAG_MARKS = "#,", "#!"


class Entry(NamedTuple):
    line: int
    start: int  # of its first keyword
    comments: list[re.Match[str]]  # each has the group `comment`
    texts: dict[str, str]  # by keyword, such as `msgid` or `msgstr[1]`
    spans: dict[str, tuple[int, int]]  # from each keyword to the end of its strings

    @property
    def flags(self) -> list[str]:
        lines = (each["comment"] for each in self.comments)
        return [
            x for line in lines if line[:2] in FLAG_MARKS for x in re.findall(r"[^\s,]+", line[2:])
        ]

    @property
    def is_header(self) -> bool:
        return not self.texts["msgid"] and "msgctxt" not in self.texts


@dataclass(frozen=True)
class Catalogue:
    source: str
    text: str
    charset: str | None  # what `text` was decoded from, if the header was right about that
    entries: list[Entry]  # without obsolete ones

    @property
    def header(self) -> Entry | None:
        return next((each for each in self.entries if each.is_header), None)

    @property
    def fields(self) -> str:
        """The header's text."""
        header = self.header
        return header.texts.get("msgstr", "") if header else ""

    @property
    def language(self) -> str:
        found = re.search(r"^Language:(.*)", self.fields, re.MULTILINE)
        return found[1].strip() if found else ""


def read_catalogue(source: str, data: bytes) -> Catalogue:
    charset = _charset(source, data)
    with read_as({source: charset} if charset else None):
        text = Block.joined(source, blocks_of(source, iter([data]))).data.decode()
    entries = list(_entries(source, text.rstrip(), charset or "UTF-8"))
    for entry in entries:
        if "msgid" not in entry.texts or entry.texts.keys().isdisjoint(("msgstr", "msgstr[0]")):
            raise line_error(source, entry.line, "this entry lacks its msgid or its msgstr")
    return Catalogue(source, text, charset, entries)


def _charset(source: str, data: bytes) -> str | None:
    """The header's, unless an editor has plainly saved the file in another since."""
    header = _HEADER.search(data.decode("latin-1"))
    named = header and CHARSET.search("".join(_STRINGS.findall(header[1])))
    if not named or named[1] == "CHARSET" or data.startswith(codecs.BOM_UTF8):
        return None
    try:
        "a".encode(named[1])
        is_utf8 = codecs.lookup(named[1]).name in ("utf-8", "ascii")
    except (LookupError, UnicodeError):
        line = data.count(b"\n", 0, data.find(b"charset=")) + 1
        raise line_error(source, line, f"unknown charset {named[1]}; correct it") from None
    reads_as_utf8 = data.decode(errors="ignore").encode() == data
    if is_utf8:
        return "UTF-8" if reads_as_utf8 else None
    if reads_as_utf8 and not data.isascii():
        warn(f"{source} looks like UTF-8 but is read as {named[1]}; check its header's charset")
    return named[1]


def _entries(source: str, text: str, charset: str) -> Iterator[Entry]:
    texts: dict[str, str] = {}
    spans: dict[str, tuple[int, int]] = {}
    comments: list[re.Match[str]] = []
    line, counted = 1, 0
    for item in _ITEM.finditer(text):
        if comment := item["comment"]:
            # The comments above an obsolete entry are its own.
            if comment.startswith("#~"):
                comments = []
            else:
                comments.append(item)
            continue
        start = item.start("keyword") if item["keyword"] else item.end() - 1
        line, counted = line + text.count("\n", counted, start), start
        keyword = item["keyword"] and item["keyword"] + (
            f"[{int(item['form'])}]" if item["form"] else ""
        )
        above, comments = comments, []
        if keyword == "domain":
            continue
        if keyword in ("msgctxt", "msgid") and texts.keys() != {"msgctxt"}:
            texts, spans = {}, {}
            yield Entry(line, start, above, texts, spans)
        elif not keyword or keyword in texts or not texts:
            problem = "not the next line of a PO entry; check its keyword and quotation marks"
            raise line_error(source, line, problem)
        try:
            texts[keyword] = _unescaped(_STRINGS.findall(item["strings"]), charset)
        except ValueError:
            problem = f"a backslash opens no escape of {charset} text; write \\\\ for itself"
            raise line_error(source, line, problem) from None
        spans[keyword] = start, item.end()


def _unescaped(strings: list[str], charset: str) -> str:
    """Numeric escapes are bytes, and one character's may lie in two strings."""
    if not any("\\" in string for string in strings):
        return "".join(strings)
    data = bytearray()
    for string in strings:
        for at, piece in enumerate(_ESCAPE.split(string)):
            if at % 2 == 0 or piece in _UNESCAPED:
                data += (_UNESCAPED[piece] if at % 2 else piece).encode(charset)
            else:
                data.append(int(piece[1:], 16) if piece[0] == "x" else int(piece, 8))
    return data.decode(charset).partition("\0")[0]
