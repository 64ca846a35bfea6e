"""gettext's PO files, read as its own tools read them."""

import codecs
import gettext
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from hopefear.errors import line_error, quoted, warn
from hopefear.files.corpora.sheet import Sheet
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
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\')) | {"\n": "", "\r\n": ""}
_HEADER = re.compile(rf'^[ \t]*msgid\s*""\s*msgstr((?:\s*{_STRING})++)', re.MULTILINE)
_FUZZY = re.compile(r"#[,!].*(?<![\w-])fuzzy(?![\w-])")
_MANY = range(2, 101)


class _Entry(NamedTuple):
    line: int
    is_fuzzy: bool
    texts: dict[str, str]  # by keyword, with a plural form's number after it


def read_po(source: str, data: bytes) -> Sheet:
    """Fuzzy, obsolete and untranslated entries are left out."""
    charset = _charset(source, data)
    with read_as({source: charset} if charset else None):
        block = Block.joined(source, blocks_of(source, iter([data])))
    entries = list(_entries(block, charset or "UTF-8"))
    for line, _, texts in entries:
        if "msgid" not in texts or texts.keys().isdisjoint(("msgstr", "msgstr0")):
            raise line_error(source, line, "this entry lacks its msgid or its msgstr")
    has_plurals = any(entry.texts.get("msgstr0") for entry in entries)
    one, many = _plural_forms(source, entries[0]) if has_plurals else (0, 1)
    keywords = ("msgid", "msgstr"), ("msgid", f"msgstr{one}"), ("msgid_plural", f"msgstr{many}")
    rows = [
        (line, [texts[original], texts[translation]])
        for line, is_fuzzy, texts in entries
        for original, translation in keywords
        if not is_fuzzy and texts.get(original) and texts.get(translation)
    ]
    return Sheet(source, ["source", "target"], rows)


def _charset(source: str, data: bytes) -> str | None:
    """The header's, unless an editor has plainly saved the file in another since."""
    header = _HEADER.search(data.decode("latin-1"))
    named = header and re.search(r"charset=([\w.:-]+)", "".join(_STRINGS.findall(header[1])))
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


def _entries(block: Block, charset: str) -> Iterator[_Entry]:
    text, texts = block.data.decode().rstrip(), dict[str, str]()
    line, counted, is_fuzzy = 1, 0, False
    for item in _ITEM.finditer(text):
        if comment := item["comment"]:
            # The flags above an obsolete entry are its own.
            is_fuzzy = not comment.startswith("#~") and (is_fuzzy or bool(_FUZZY.match(comment)))
            continue
        start = item.start("keyword") if item["keyword"] else item.end() - 1
        line, counted = line + text.count("\n", counted, start), start
        keyword = f"{item['keyword']}{int(item['form']) if item['form'] else ''}"
        if keyword == "domain":
            continue
        if keyword in ("msgctxt", "msgid") and texts.keys() != {"msgctxt"}:
            texts = {}
            yield _Entry(line, is_fuzzy, texts)
            is_fuzzy = False
        elif not item["keyword"] or keyword in texts or not texts:
            problem = "not the next line of a PO entry; check its keyword and quotation marks"
            raise line_error(block.source, line, problem)
        try:
            texts[keyword] = _unescaped(_STRINGS.findall(item["strings"]), charset)
        except ValueError:
            problem = f"a backslash opens no escape of {charset} text; write \\\\ for itself"
            raise line_error(block.source, line, problem) from None


def _unescaped(strings: list[str], charset: str) -> str:
    """Numeric escapes are bytes, and one character's may lie in two strings."""
    if not any("\\" in string for string in strings):
        return "".join(strings)
    data = bytearray()
    for string in strings:
        for at, piece in enumerate(_ESCAPE.split(string)):
            if at % 2 == 0 or piece in _ESCAPES:
                data += (_ESCAPES[piece] if at % 2 else piece).encode(charset)
            else:
                data.append(int(piece[1:], 16) if piece[0] == "x" else int(piece, 8))
    return data.decode(charset).partition("\0")[0]


def _plural_forms(source: str, header: _Entry) -> tuple[int, int]:
    """The form for 1, and the commonest for larger numbers. Without a rule, they are English's."""
    fields = "" if header.texts.get("msgid") else header.texts.get("msgstr", "")
    rule = re.search(r"\bplural\s*=([^;\n]*)", fields)
    if not rule or rule[1].strip() == "EXPRESSION":
        return 0, 1
    try:
        form_of = gettext.c2py(rule[1])
        return form_of(1), Counter(map(form_of, _MANY)).most_common(1)[0][0]
    except (ValueError, SyntaxError, ZeroDivisionError):
        problem = f"{quoted(rule[1])} is no rule for plural forms; correct Plural-Forms"
        raise line_error(source, header.line, problem) from None
