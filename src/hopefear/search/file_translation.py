"""Translating a whole file: lines of text, or what is untranslated in PO or XLIFF."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from hopefear.errors import InputError, listed, quoted, spelling, warn
from hopefear.files.clashes import check_outputs
from hopefear.files.corpora.sheet import is_language, language_of
from hopefear.files.documents.drafts import Draft, FileTranslation
from hopefear.files.documents.kinds import Input, open_input
from hopefear.files.lines import blocks_of, read_as
from hopefear.files.output import writing
from hopefear.options.types import FilePath
from hopefear.search.source import check_lengths
from hopefear.text.store import Texts

if TYPE_CHECKING:
    from hopefear.search.translator import Translator

_BATCH = 2000  # a translation holds on to its derivation
_FLAGS = re.compile(r"--(language|plain|encoding)\b(?: .*?=cp1252)?")
_LANGUAGE_CODE = re.compile(r"[A-Za-z]{2,3}([-_@][A-Za-z0-9]+)*")


def translate_file(
    translator: "Translator",
    source: FilePath,
    output: FilePath,
    language: str | None,
    plain: bool,
    encoding: str | None,
) -> FileTranslation:
    check_outputs([source, *translator.files], [output])
    with spelling(partial(_FLAGS.sub, r"`\1`")), read_as(encoding), writing(output) as file:
        found = open_input(source, plain)
        if found.kind == "text":
            return _translate_lines(translator, found, file)
        return fill_document(translator, found, file, language)


def fill_document(
    translator: "Translator", document: Input, output: BinaryIO, language: str | None
) -> FileTranslation:
    """`language` is the one that the model writes, in place of its corpus's."""
    if document.kind == "po":
        from hopefear.files.documents.po_filling import fill_po as fill
    else:
        from hopefear.files.documents.xliff_filling import fill_xliff as fill

    if language and not _LANGUAGE_CODE.fullmatch(language):
        raise InputError(f"--language takes a code such as de or pt-BR, not {quoted(language)}")
    name, translate = document.name, partial(_drafts_by_text, translator, document.name)
    data, result = fill(name, b"".join(document.chunks), translate, language or _target(translator))
    output.write(data)
    if result.failed:
        warn(
            f"{name}, line {listed(result.failed)}: left untranslated, since the translation "
            "lacks the text, placeholders or inline codes that it needs"
        )
    return result


def _target(translator: "Translator") -> str | None:
    name = "".join(translator.model.languages[1:])
    if not is_language(name):
        return None
    return name if _LANGUAGE_CODE.fullmatch(name) else language_of(name)


def _drafts_by_text(
    translator: "Translator", name: str, lines: Mapping[str, int]
) -> dict[str, Draft]:
    texts = list(lines)
    if longest := max(texts, key=lambda text: len(text.encode()), default=""):
        check_lengths(Texts.of([longest]), name, lines[longest])
    return dict(zip(texts, _drafts(translator, texts)))


def _translate_lines(translator: "Translator", text: Input, output: BinaryIO) -> FileTranslation:
    result = FileTranslation("text")
    for block in blocks_of(text.path, text.chunks):
        lines = Texts.of_typed_lines(block.data)
        check_lengths(lines, text.name, block.first_line)
        for draft in _drafts(translator, list(lines)):
            output.write(f"{draft.text}\n".encode())
            result.count([draft])
    return result


def _drafts(translator: "Translator", texts: Sequence[str]) -> Iterator[Draft]:
    for start in range(0, len(texts), _BATCH):
        for each in translator.translate(texts[start : start + _BATCH]):
            yield Draft(each.text, each.unknown, each.guessed, each.from_memory)
