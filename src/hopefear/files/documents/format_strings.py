"""Whether a program could use a translation in place of a PO entry's original."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count

_PERCENT = re.compile(
    r"""%(?:(?P<argument>[0-9]+)\$|(?P<name>\([^)]*\)))? [-+\ \#0'I]*
    (?P<width>\*(?:[0-9]+\$)?|[0-9]*) (?:\.(?P<precision>\*(?:[0-9]+\$)?|[0-9]*))?
    (?P<type>[hlLqjzt]*(?:<PRI\w+>|.|\Z))""",
    re.VERBOSE | re.DOTALL,
)
_TAKE_NO_ARGUMENT = ("m", "<", ">", "'")
_BRACES = re.compile(r"\{\{|\}\}|(\{[^{}]*\}|[{}])")
_NUMBERED = re.compile(r"%L?[0-9]+|%L?n")
# By the flag's name. gettext's other languages have directives like printf's.
_DIRECTIVES = {
    **dict.fromkeys(("python-brace", "perl-brace", "csharp", "java", "c++"), _BRACES),
    **dict.fromkeys(("qt", "qt-plural", "kde", "kde-kuit", "ycp", "smalltalk"), _NUMBERED),
    **dict.fromkeys(("lisp", "scheme"), re.compile(r"~[-+0-9,#vV:@]*.?")),
    "sh": re.compile(r"\$\w+|\$\{[^}]*\}?"),
}


def arguments(text: str, flags: Sequence[str]) -> Counter[tuple[str, str]]:
    """Which arguments the text takes and as what, by the syntax that an entry's flags name."""
    found = Counter[tuple[str, str]]()
    for flag in flags:
        if flag.endswith("-format") and not flag.startswith("no-"):
            pattern = _DIRECTIVES.get(flag.removesuffix("-format").removeprefix("possible-"))
            found.update(
                [(x, "") for x in pattern.findall(text) if x] if pattern else _printf(text)
            )
    return found


def can_replace(original: str, translation: str, flags: Sequence[str]) -> bool:
    """It asks for a little more than `msgfmt --check` does."""

    def outline(text: str) -> object:
        return (
            text.isspace() or not text,
            text[:1] == "\n",
            text[-1:] == "\n",
            arguments(text, flags),
        )

    return bool(translation) and outline(original) == outline(translation)


def can_stand_for_one(singular: str, plural: str, flags: Sequence[str]) -> bool:
    """The form for 1 alone may leave arguments out, but not before others or from a tuple."""
    taken, given = arguments(singular, flags), arguments(plural, flags)
    numbers, left_out = (
        [int(x) for x, _ in each if x.isdecimal()] for each in (taken, given - taken)
    )
    if left_out and ("python-format" in flags or min(left_out) < max(numbers, default=0)):
        return False
    return taken <= given


def _printf(text: str) -> list[tuple[str, str]]:
    """Unnumbered arguments get their numbers, so that `%2$s %1$d` takes what `%d %s` does."""
    found, numbers, are_numbered = [], count(1), set()
    for each in _PERCENT.finditer(text):
        if each["type"] in _TAKE_NO_ARGUMENT:
            found.append(("", each["type"]))
        elif each["type"] != "%":
            stars = [x for x in each.group("width", "precision") if x and x[0] == "*"]
            taken = [
                *((x[1:-1], "*") for x in stars),
                (each["argument"] or each["name"], each["type"]),
            ]
            found += [(which or str(next(numbers)), kind) for which, kind in taken]
            are_numbered |= {bool(which) for which, _ in taken}
    return [*found, ("", "both numbered and not")] if len(are_numbered) == 2 else found
