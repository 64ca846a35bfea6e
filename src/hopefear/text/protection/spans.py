"""Finding placeholders, tags, options, code and quantities. The patterns know no language."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from hopefear.errors import InputError, quoted
from hopefear.text.protection.masks import (
    ANY_MASK,
    ARGUMENT,
    BREAK,
    CODE,
    COUNT,
    NUMBER,
    OPTION,
    QUANTITY,
    TAG,
    Span,
)

# Not `\w`, since in Chinese a span stands right next to letters.
_LETTERS = "A-Za-z0-9_À-ÖØ-öø-ɏ"
_WORD = f"[{_LETTERS}]"
_NAME = r"[A-Za-z_][A-Za-z0-9_]*+"

# Letters after a conversion go with it, as in `%lds`, since each language has its own modifiers.
_PRINTF = r"""
    %(?:\([^()\s]{1,80}\))?[-+\#'0-9$*.]{0,24}
        (?: <PRI\w+> | @ | [A-Za-z](?:[a-z0-9_]|[A-Z](?![a-z]{2}))*+ )
        (?:(?<=[A-Z]{2})%(?![A-Za-z]))?
    | (?<![0-9])%\x20[0-9.]*l*[dif]\b | %[0-9]+
"""
_TEMPLATE = rf"""
    \{{\{{.{{0,200}}?\}}\}}\}}? | \{{%.{{0,200}}?%\}} | <%[=\s].{{0,200}}?%> | <\?.{{0,200}}?\?>
    | [$\#%]\{{[^{{}}\n]{{0,200}}\}} | \{{(?:[-\w.\[\]$]*+(?:[!:,][^{{}}\n]{{0,80}})?)\}}
    | \$\([^()\n]{{1,200}}\) | \${_NAME}\$? | @{_NAME}@ | (?<!\S):[a-z_]{{2,}}\b(?!:)
"""
_TAG = r"""
    </?[^\W\d][^<>\n]{0,2000}> | </?[0-9]{1,3}/?> | <!--.{0,2000}?--> | <!\w[^<>]{0,200}>
    | \[/\w+\] | \[(?P<bbcode>\w+)(?:=[^\]\s]+)?\](?=.{0,2000}?\[/(?P=bbcode)\])
"""
_OPTION = rf"""
    (?<![-{_LETTERS}]) (?: --(?:\[non?-\])?[A-Za-z0-9] | (?<![%)\]}}>])-[A-Za-z] ) (?:-?{_WORD})*+
        (?: =[a-z0-9](?:[-.,/]?[a-z0-9_])*+(?![A-Z]) )?
"""
_PART = rf"[.*~]*+{_WORD}(?:[-.+*]*+{_WORD})*+"
_CODE = rf"""
    &(?:[A-Za-z][A-Za-z0-9]{{1,30}}|\#[0-9]+|\#[xX][0-9A-Fa-f]+); | `[^`'\n]{{1,200}}`
    | \[\w+\] | {ANY_MASK.pattern} | \\(?:[xu][0-9A-Fa-f]{{2,}}|[0-7]{{1,3}}|[a-z\\"])
    | (?<![-.+/*~{_LETTERS}]) (?:
        (?:[a-z]+://|www\.|mailto:) (?:[-.~:/?\#@!$&*+,;=%]*+{_WORD})++ /?
        | (?:~|\.\.?|[A-Z]:)?(?:[/\\]{_PART})++ /?
        | \*?\.[a-z]{{2,}}+(?:[-./]*+{_WORD})*+
        | (?={_WORD}++[-.+/@:(]) (?:
            {_PART}@{_WORD}++(?:[-.]{_WORD}++)++
            | {_PART}(?:/{_PART}){{2,}}+/? | (?:{_PART}/)?{_NAME}(?:-{_WORD}++)*+(?<=\w\w)
                (?:\.(?:[a-z][a-z0-9_]+|[choy])(?!{_WORD}))++(?:\([0-9]?\))?
            | {_NAME}(?:(?:::|\.){_NAME})*+\([0-9]?\) | {_NAME}(?:::{_NAME})++
            | [A-Z]{{2,}}+-[0-9]++(?:[-.]?[A-Za-z0-9])*+
        )
    )
    | (?<!{_WORD}) (?=[A-Za-z]*+[_0-9] | [A-Z]?[a-z]++[A-Z]) (?=_*+[A-Za-z]) {_NAME} (?!{_WORD})
"""
_UNIT = r"""
    (?:[pnµμumckMGT]|[KMGTP]i|K(?=[Bb]))?
    (?:Wh|Hz|Pa|mol|eV|Sv|Gy|Da|bit|[AVWJΩMLlgmsBb]) | [hKN] | dB | hPa | °[CF]? | px | pt
"""
_POWER = "[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻]"
_SPACE = r"[\x20\xa0\u202f\u2009]"
_NUMBER = rf"""
    (?<!{_WORD}) (?: (?<![^\s(\[=])[-+−±] )? (?P<currency>\$)?
    (?: (?P<groups>[0-9]{{1,3}}(?:{_SPACE}[0-9]{{3}}(?![0-9]))+) | [0-9]++ ) (?:[.,][0-9]++)*+
    (?P<unit>
        {_POWER}++ | \^-?[0-9]++ | {_SPACE}?(?!{_PRINTF})%(?!%)
        | {_SPACE}?(?!(?:[up]m|u[sl]|ul|pl|A\x20[a-z])\b)(?:{_UNIT}){_POWER}*+(?:/(?:{_UNIT}))?
            (?![-'’{_LETTERS}])
    )? {_WORD}*+
"""
# What is not text in ICU's `{n, plural, one {# file} other {# files}}`.
_ICU_HEAD = r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,(?:\s*offset:\d+)?\s*=?\w+\s*\{"
_ICU = rf"""
    (?P<{BREAK}>\s?(?:{_ICU_HEAD} | \}}\s*=?\w+\s*\{{ | \}}(?:\s*\}})+)\s?) | (?P<icu_count>\#) |
"""
# Most places begin none of the patterns, and this says so quickly.
_MAY_BEGIN = rf"""
    (?= [!-@\[-`{{-~±À-ɏ−\U00100000-\U001000ff]
    | (?<!{_WORD})(?=[A-Za-z])[A-Z]?[a-z]*+(?:[A-Z0-9_(]|[-.+/@:][^\s]) )
"""
# A sign or digit, punctuation within a word, or camel case. `re` is quickest to skip to one class.
_SIGNS = r"%{<$@&`\[\\/_0-9\U00100000-\U001000ff"
_HINT = re.compile(rf"[-.:(A-Z{_SIGNS}](?:(?<=[{_SIGNS}])|(?<=[-.:(])\S|(?<=[a-z][A-Z]))")

_INTEGER = re.compile(r"%(?:\(\w+\))?[-+#'0-9$*.]*[hljzt]*[diu]|%<PRI\w+>")
_LINKS = re.compile(r"[-–:/\\.,=+*^×@|_#&~]*")  # spans with only these between them are one


def compiled(patterns: Iterable[str]) -> list[re.Pattern[str]]:
    try:
        return list(map(re.compile, patterns))
    except re.error as error:
        problem = f"is not a regular expression: {error}"
        raise InputError(f"--protect {quoted(str(error.pattern))} {problem}") from None


def find_spans(line: str, patterns: Sequence[re.Pattern[str]] = ()) -> list[Span]:
    """In order. Every tag is a TAG, and every placeholder an ARGUMENT or a COUNT."""
    found = list(_built_in(line)) if _HINT.search(line) else []
    if patterns and (users := users_spans(line, patterns)):
        found = sorted([*found, *users])
    return joined(line, found) if len(found) > 1 else found


def users_spans(line: str, patterns: Sequence[re.Pattern[str]]) -> list[Span]:
    matches = (match for pattern in patterns for match in pattern.finditer(line))
    return sorted(Span(*match.span(), CODE, match[0]) for match in matches if match[0].strip())


def joined(line: str, spans: list[Span]) -> list[Span]:
    """Make one span of those that overlap, and of such as `%s:%d` or `1-5`."""
    kept: list[Span] = []
    for span in spans:
        last = kept[-1] if kept else None
        if last and (span.start < last.end or _are_linked(line, last, span)):
            end = max(last.end, span.end)
            is_ordered = last.is_ordered or span.is_ordered
            kind = ARGUMENT if is_ordered else last.kind if last.kind == span.kind else CODE
            kept[-1] = Span(last.start, end, kind, line[last.start : end])
        else:
            kept.append(span)
    return kept


def _are_linked(line: str, one: Span, other: Span) -> bool:
    return one.is_word and other.is_word and bool(_LINKS.fullmatch(line, one.end, other.start))


def _built_in(line: str) -> Iterator[Span]:
    is_icu = "{" in line and bool(re.search(_ICU_HEAD, line))
    for match in _scanner(is_icu).finditer(line):
        kind, text = str(match.lastgroup), match[0]
        if kind == "icu_count" or (kind == ARGUMENT and _INTEGER.fullmatch(text)):
            kind = COUNT
        elif kind == "percent" or (
            kind == NUMBER and any(match.group("currency", "groups", "unit"))
        ):
            kind = QUANTITY
        elif kind == CODE and "%" in text:
            kind = ARGUMENT
        yield Span(*match.span(), kind, text)


@cache
def _scanner(is_icu: bool) -> re.Pattern[str]:
    kinds = {
        "percent": "%%",
        ARGUMENT: f"{_PRINTF} | {_TEMPLATE}",
        TAG: _TAG,
        OPTION: _OPTION,
        CODE: _CODE,
        NUMBER: _NUMBER,
    }
    groups = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items())
    return re.compile(f"{_ICU * is_icu}{_MAY_BEGIN}(?:{groups})", re.VERBOSE)
