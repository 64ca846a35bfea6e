"""The parts of reading a configuration that Moses, cdec and Joshua share."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hopefear.errors import InputError, line_error, quoted
from hopefear.models.layout import Feature
from hopefear.models.lm.arpa_reader import binary_fault, read_arpa
from hopefear.models.model import WordModel
from hopefear.runtime.parallel import Workers

INSTEAD = "to tune this system with its own decoder, use `hopefear tune --decoder`"
# Patterns for the values with which a setting leaves translations as they are.
ANY, OFF = ".*", "0|false|no|n"
_BINARY_SUFFIXES = (".minlexr", ".minphr", ".binlexr.idx", ".binphr.idx")


class LanguageModelFile(NamedTuple):
    path: Path
    line: int
    order: int | None  # as the configuration has it


@dataclass
class Configuration:
    path: Path
    features: list[Feature] = field(default_factory=list)
    language_models: list[LanguageModelFile] = field(default_factory=list)
    search: dict[str, Any] = field(default_factory=dict)

    def file(self, line: int, name: str) -> Path:
        """As in Moses, a name may leave out the suffix of a compressed or binarised file."""
        path = self.path.parent / name
        names = (f"{path}{suffix}" for suffix in ("", ".gz", *_BINARY_SUFFIXES))
        found = next((each for each in names if os.access(each, os.F_OK)), None)
        if found is None or Path(found).is_dir():
            raise line_error(self.path, line, f"no file {path}")
        if found.endswith(_BINARY_SUFFIXES):
            raise self.refusal(line, f"{path} is binarised; import the text file")
        if fault := binary_fault(found):
            raise self.refusal(line, fault)
        return Path(found)

    def add_language_model(
        self, line: int, name: str, file: str, order: str | None = None, scale: float = 1.0
    ) -> int:
        """Return its place among the language models."""
        place = len(self.language_models)
        self.features.append(Feature(name, "language model", place, scale))
        stated = None if order is None else self.number(line, order)
        self.language_models.append(LanguageModelFile(self.file(line, file), line, stated))
        return place

    def word_models(self, workers: Workers) -> list[WordModel]:
        models = []
        for path, line, order in self.language_models:
            ngrams = read_arpa(path, workers)
            # KenLM's wrappers mostly ignore a lower order, while the others cut the model down.
            if order is not None and 0 < order < ngrams.order:
                raise self.refusal(
                    line,
                    f"order={order} is below the order {ngrams.order} of {path}; write "
                    f"{ngrams.order} to use it all, as KenLM does, or give a smaller model",
                )
            models.append(WordModel(ngrams, ngrams.vocabulary))
        return models

    def check_harmless(self, line: int, setting: str, value: str, pattern: str | None) -> None:
        """Refuse a setting that we do not support, unless its value is known to change nothing."""
        if pattern is None or not re.fullmatch(pattern, " ".join(value.split()), re.IGNORECASE):
            raise self.refusal(line, f"hopefear lacks {setting}{value}".rstrip())

    def number(self, line: int, text: str) -> int:
        if not re.fullmatch("-?[0-9]{1,9}", text):
            raise line_error(self.path, line, f"{quoted(text)} is not a whole number")
        return int(text)

    def refusal(self, line: int, cause: str) -> InputError:
        return line_error(self.path, line, f"{cause}; {INSTEAD}")


def is_set(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "yes", "y")


def with_any_value(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), ANY)
