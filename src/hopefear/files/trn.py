"""sclite's trn: `text (id)` lines, with optional words `(uh)` and alternations `{ a / b / @ }`."""

import re
from functools import partial
from pathlib import Path

from hopefear.errors import line_error, quoted
from hopefear.files.ids import SAMPLE, Evidence, evidence_in_parentheses, nearly_all
from hopefear.files.segments import IdLayout, Segments, repeated_id
from hopefear.text.store import Texts

NULL_WORD = "@"
_COMMENTS = (";;", "**")
_MARKUP = re.compile(r"\{|(?<!\S)(\(\S+\)|@)(?!\S)")
_ALTERNATION = re.compile(r"\{ [^{}]+ / [^{}]+ \}")
_OUTSIDE, _INSIDE = re.compile(r"\{|\S+"), re.compile(r"[{}/]|[^\s{}/]+")


class Transcripts(Texts):
    """Texts from a trn file, in which parentheses and braces are markup."""


def trn_layout(lines: Segments) -> IdLayout | None:
    """How to read the lines as trn, unless they are plainly something else."""
    is_named = ".trn" in Path(lines.source.lower()).suffixes[-2:]
    head = [line.strip() for line in lines.texts.take(slice(SAMPLE))]
    sample = [line for line in head if line and not line.startswith(_COMMENTS)]
    if 2 * sum(line.endswith(")") for line in sample) < len(sample):
        return None
    records = _records(lines)
    rows = [row for _, line in records if (row := _split(line))]
    if not rows:
        return None
    keys, texts = [key for key, _ in rows], [text for _, text in rows]
    read = partial(_read, lines)
    is_marked = any(line.startswith(";;") or _ALTERNATION.search(line) for line in head)
    if is_named or (is_marked and lines.evidence < Evidence.CERTAIN):
        return IdLayout("end", keys, Evidence.CERTAIN, read)
    if 2 * sum(" " in key for key in keys) > len(keys):
        return None
    evidence = evidence_in_parentheses(keys, texts)
    # Lines may as well open with their ids, and end with `(laughs)`.
    is_likelier = evidence == Evidence.CERTAIN or evidence >= lines.evidence
    is_regular = evidence == Evidence.CERTAIN or nearly_all(len(rows) + 1, len(records))
    # One line is no evidence, but the other file may have its id.
    is_possible = evidence or len(records) == 1
    is_trn = is_possible and is_likelier and is_regular
    return IdLayout("end", keys, evidence, read) if is_trn else None


def _records(lines: Segments) -> list[tuple[int, str]]:
    stripped = enumerate(map(str.strip, lines.texts), 1)
    return [(number, x) for number, x in stripped if x and not x.startswith(_COMMENTS)]


def _split(line: str) -> tuple[str, str] | None:
    text, opens, rest = line.rpartition("(")
    key = rest[:-1].strip()
    return (key, text.rstrip()) if opens and key and rest.endswith(")") else None


def _read(lines: Segments) -> Segments:
    texts: dict[str, str] = {}
    for number, line in _records(lines):
        if not (row := _split(line)):
            raise line_error(
                lines.source,
                number,
                f"{quoted(line)} does not end with an id in parentheses, as the other lines do; "
                "add it, or pass --no-keyed if they are all text",
            )
        key, text = row
        if key in texts:
            raise repeated_id(lines.source, number, key)
        if "{" in text and split_markup(text) is None:
            raise line_error(lines.source, number, "an alternation opens with { but has no }")
        texts[key] = text
    return Segments(lines.source, Transcripts.of(texts.values()), list(texts))


def has_markup(texts: Texts) -> bool:
    if all(texts.data.find(mark) < 0 for mark in (b"(", b"{", b"@")):
        return False
    return any(map(_MARKUP.search, texts))


def split_markup(text: str) -> list[tuple[bool, str]] | None:
    """Return whether each part is `{`, `/` or `}`, and the part; None if a brace stays open."""
    parts, at, depth = [], 0, 0
    while found := (_INSIDE if depth else _OUTSIDE).search(text, at):
        part, at = found[0], found.end()
        is_mark = part == "{" or (depth > 0 and part in "/}")
        depth += is_mark * ((part == "{") - (part == "}"))
        parts.append((is_mark, part))
    return None if depth else parts
