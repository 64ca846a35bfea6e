"""Filling in a PO file by editing its text, so that nothing else in it changes."""

import re
from collections.abc import Iterator, Mapping

from hopefear.errors import line_error, note, warn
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
from hopefear.files.documents.format_strings import arguments, can_replace, can_stand_for_one
from hopefear.files.documents.plurals import ENGLISH, Plurals, plurals_of, stated_rule, usual_forms
from hopefear.files.documents.po import (
    CHARSET,
    ESCAPES,
    FLAG_MARKS,
    Catalogue,
    Entry,
    read_catalogue,
)

_WIDTH = 79  # as gettext wraps lines
_ESCAPED = str.maketrans({character: f"\\{letter}" for letter, character in ESCAPES.items()})
_BYTE_ESCAPE = re.compile(r"\\[x0-7]")
_NOTE = f"# {AUTHOR} "
_USUAL_FORMATS = (
    "c-format",
    "python-brace-format",
    "qt-format",
    "sh-format",
)  # flags may be missing
_PROGRAMS_MARKS = ("#.", "#:", "#|", *FLAG_MARKS)


def fill_po(
    source: str, data: bytes, translate: Translate, language: str | None
) -> tuple[bytes, FileTranslation]:
    """`language` is what `translate` writes, if that is known."""
    catalogue = read_catalogue(source, data)
    check_language(source, [catalogue.language], language)
    language = catalogue.language or language or ""
    messages = [each for each in catalogue.entries if not each.is_header]
    has_plurals = any("msgid_plural" in each.texts for each in messages)
    rule = (
        _missing_rule(catalogue, language) if has_plurals or "plural=" in catalogue.fields else ""
    )
    plurals = plurals_of(catalogue, rule or ENGLISH) if has_plurals else Plurals.of(ENGLISH)
    gaps = [(each, wanted) for each in messages if (wanted := _gaps(source, each, plurals))]
    drafts = translate({text: each.line for each, wanted in gaps for text in wanted.values()})

    result, edits = FileTranslation("po", kept=len(messages) - len(gaps)), list[Edit]()
    for entry, wanted in gaps:
        if all(can_replace(x, drafts[x].text, entry.flags) for x in wanted.values()):
            filled = {keyword: drafts[text] for keyword, text in wanted.items()}
            edits += [*_marks(entry, doubts([*filled.values()])), *_strings(entry, filled, plurals)]
            result.count([*filled.values()])
        else:
            result.failed.append(entry.line)
    written = _written(catalogue, edits, rule, language)
    has_last_newline = data.rstrip(b"\0").endswith((b"\n", b"\r"))
    return written if has_last_newline else written.removesuffix(b"\n"), result


def _missing_rule(catalogue: Catalogue, language: str) -> str:
    if stated_rule(catalogue.fields):
        return ""
    if not (rule := usual_forms(language)):
        cause = f"those of {language} are" if language else "its language is"
        warn(
            f"{catalogue.source} has no rule for plural forms, and {cause} not known, so it gets "
            "English's; pass --language, or put Plural-Forms in its header"
        )
    return rule or ENGLISH


def _gaps(source: str, entry: Entry, plurals: Plurals) -> dict[str, str]:
    """The text to translate for each of the entry's empty strings."""
    texts, flags = entry.texts, entry.flags
    if ("msgid_plural" in texts) == ("msgstr" in texts):
        raise line_error(source, entry.line, "msgstr[0] goes with msgid_plural, and msgstr without")
    if "fuzzy" in flags and any(texts[x] for x in texts if x.startswith("msgstr")):
        return {}
    singular, originals = texts["msgid"], {"msgstr": texts["msgid"]}
    if "msgid_plural" in texts:
        plural = texts["msgid_plural"] or singular
        originals = {f"msgstr[{form}]": plural for form in range(plurals.forms)}
        # "One file" must not be shown for 21 files.
        is_general = arguments(singular, _USUAL_FORMATS) == arguments(plural, _USUAL_FORMATS)
        suits = (is_general or plurals.is_one_alone) and can_stand_for_one(singular, plural, flags)
        if suits and plurals.one != plurals.many:
            originals[f"msgstr[{plurals.one}]"] = singular
    return {keyword: text for keyword, text in originals.items() if text and not texts.get(keyword)}


def _marks(entry: Entry, remark: str) -> Iterator[Edit]:
    """The note and the flag, in gettext's order of comments."""

    def first(marks: tuple[str, ...]) -> int:
        places = (x.start("comment") for x in entry.comments if x["comment"].startswith(marks))
        return next(places, entry.start)

    for each in entry.comments:
        if each["comment"].startswith((f"{_NOTE}copied: ", f"{_NOTE}guessed: ")):
            yield Edit(each.start("comment"), each.end() + 1, "")
    if remark:
        yield Edit(place := first(_PROGRAMS_MARKS), place, f"{_NOTE}{remark}\n")
    # gettext heeds only the last line of flags.
    flags = [each for each in entry.comments if each["comment"].startswith(FLAG_MARKS)][-1:]
    if not flags:
        yield Edit(place := first(("#|",)), place, "#, fuzzy\n")
    elif "fuzzy" not in flags[0]["comment"]:
        yield Edit(place := flags[0].start("comment") + 2, place, " fuzzy,")


def _strings(entry: Entry, drafts: Mapping[str, Draft], plurals: Plurals) -> Iterator[Edit]:
    """A template has two plural forms, and the language may have more or fewer."""
    wraps, end = "no-wrap" not in entry.flags, max(end for _, end in entry.spans.values())
    for keyword, draft in drafts.items():
        written = _string(keyword, draft.text, wraps)
        yield (
            Edit(*entry.spans[keyword], written)
            if keyword in entry.spans
            else Edit(end, end, f"\n{written}")
        )
    spans = list(entry.spans.values())
    for (keyword, span), before in zip(list(entry.spans.items())[1:], spans):
        if (
            keyword.endswith("]")
            and int(keyword[7:-1]) >= plurals.forms
            and not entry.texts[keyword]
        ):
            yield Edit(before[1], span[1], "")


def _string(keyword: str, text: str, wraps: bool = True) -> str:
    lines = [line.translate(_ESCAPED) for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
    single = f'{keyword} "{"".join(lines)}"'
    if len(lines) < 2 and (len(single) <= _WIDTH or not wraps):
        return single
    rows = [row for line in lines for row in (_wrapped(line) if wraps else [line])]
    return "\n".join([f'{keyword} ""', *(f'"{row}"' for row in rows)])


def _wrapped(line: str) -> list[str]:
    """Rows end after a space, so no escape is cut."""
    rows = [""]
    for word in re.findall(r"[^ ]* +|[^ ]+", line):
        if rows[-1] and len(rows[-1]) + len(word) > _WIDTH - 2:
            rows.append("")
        rows[-1] += word
    return rows


def _written(catalogue: Catalogue, edits: list[Edit], rule: str, language: str) -> bytes:
    """The file in its own charset, or in UTF-8 if that cannot hold the translations."""
    text, fields, header = catalogue.text, catalogue.fields, catalogue.header
    named = found[1] if (found := CHARSET.search(fields)) else ""
    if rule:
        fields = _with_field(fields, "Plural-Forms", rule)
    charset = named if catalogue.charset or named.upper() == "UTF-8" else ""
    if not charset or not _can_hold(charset, edited(text, edits) + language):
        if charset or named not in ("", "CHARSET"):
            note(f"{catalogue.source}: the result is in UTF-8, not {named}")
        charset = "UTF-8"
        fields = _with_field(fields, "Content-Type", f"text/plain; charset={charset}")
        edits = [*edits, *_without_byte_escapes(catalogue)]
    if fields != catalogue.fields:
        fields = _with_field(fields, "Language", language) if language else fields
        if header and "msgstr" in header.spans:
            edits = [*edits, Edit(*header.spans["msgstr"], _string("msgstr", fields))]
        else:
            edits = [Edit(0, 0, f'msgid ""\n{_string("msgstr", fields)}\n\n'), *edits]
    if text.partition("\n")[0].endswith("\r"):
        edits = [each._replace(text=each.text.replace("\n", "\r\n")) for each in edits]
    return edited(text, edits).encode(charset)


def _can_hold(charset: str, text: str) -> bool:
    """Shift JIS takes a yen sign, but gives back a backslash."""
    try:
        return text.encode(charset).decode(charset) == text
    except (LookupError, UnicodeError):
        return False


def _with_field(fields: str, name: str, value: str) -> str:
    line = f"{name}: {value}"
    changed, found = re.subn(rf"(?mi)^{name}:.*", lambda _: line, fields)
    return changed if found else f"{fields.rstrip()}\n{line}\n".lstrip()


def _without_byte_escapes(catalogue: Catalogue) -> Iterator[Edit]:
    """`\\374` is a letter only in the charset that it was written for."""
    if catalogue.charset in (None, "UTF-8"):
        return
    for entry in catalogue.entries:
        for keyword, span in entry.spans.items():
            text = entry.texts[keyword]
            if not (entry.is_header or text.isascii()) and _BYTE_ESCAPE.search(
                catalogue.text, *span
            ):
                yield Edit(*span, _string(keyword, text))
