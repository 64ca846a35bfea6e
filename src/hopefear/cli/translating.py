"""The input and output of `translate`."""

import sys
from contextlib import nullcontext

from hopefear.errors import InputError, flag, note
from hopefear.files.documents.kinds import open_input
from hopefear.files.output import is_stream, writing
from hopefear.options.search import TranslateOptions
from hopefear.report.translations import translated_lines
from hopefear.search.translator import Translator

_FOR_LINES = ("nbest", "lexicon", "alignment", "tree")


def write_translation(translator: Translator, options: TranslateOptions, sparse: bool) -> None:
    found, is_printed = open_input(options.source, options.plain), options.output == "-"
    output = nullcontext(sys.stdout.buffer) if is_printed else writing(options.output)
    if found.kind == "text":
        with output as file:
            for text in translated_lines(translator, found, options, sparse):
                file.write(text.encode())
                if is_printed or is_stream(options.output):
                    file.flush()
        return
    if given := [flag(name) for name in _FOR_LINES if getattr(options, name)]:
        raise InputError(
            f"{given[0]} is for lines of text, and {found.name} is {found.kind.upper()}"
        )
    from hopefear.search.file_translation import fill_document

    with output as file:
        result = fill_document(translator, found, file, options.language)
    note(f"{found.name}: {result}")
