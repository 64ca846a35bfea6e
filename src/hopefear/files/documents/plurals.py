"""Which of a PO entry's plural forms stands for which numbers."""

import gettext
import re
from collections import Counter
from typing import NamedTuple

from hopefear.errors import line_error, quoted
from hopefear.files.documents.po import Catalogue

ENGLISH = "nplurals=2; plural=(n != 1);"
_NUMBERS, _MANY = range(1001), slice(2, 101)
_MOST_FORMS = 100


class Plurals(NamedTuple):
    forms: int
    one: int  # the form for 1
    many: int  # the commonest for larger numbers
    is_one_alone: bool  # unlike in French, where 0 has that form too, or in Russian, where 21 has

    @classmethod
    def of(cls, fields: str) -> "Plurals":
        """`fields` has a rule."""
        rule, count = stated_rule(fields), re.search(r"\bnplurals\s*=\s*([0-9]+)", fields)
        form_of = list(map(gettext.c2py(rule), _NUMBERS))
        forms = max(int(count[1]) if count else 0, max(form_of) + 1)
        if forms > _MOST_FORMS or min(form_of) < 0:
            raise ValueError(rule)
        many = Counter(form_of[_MANY]).most_common(1)[0][0]
        return cls(forms, form_of[1], many, form_of.count(form_of[1]) == 1)


def stated_rule(fields: str) -> str:
    """The expression in a header. A template has none yet."""
    found = re.search(r"\bplural\s*=([^;\n]*)", fields)
    return found[1] if found and found[1].strip() != "EXPRESSION" else ""


def plurals_of(catalogue: Catalogue, otherwise: str = ENGLISH) -> Plurals:
    header, rule = catalogue.header, stated_rule(catalogue.fields)
    if not header or not rule:
        return Plurals.of(otherwise)
    try:
        return Plurals.of(catalogue.fields)
    except (ValueError, SyntaxError, ZeroDivisionError):
        problem = f"{quoted(rule)} is no rule for plural forms; correct Plural-Forms"
        raise line_error(catalogue.source, header.line, problem) from None


def usual_forms(language: str) -> str | None:
    """A language's value of Plural-Forms, if Babel knows the language."""
    from babel import UnknownLocaleError
    from babel.messages.plurals import get_plural

    try:
        return get_plural(language.replace("-", "_")).plural_forms if language else None
    except (ValueError, UnknownLocaleError):
        return None
