"""What reading any toolkit's configuration takes: its files, its numbers, and refusals."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hopefear.errors import InputError, line_error, quoted
from hopefear.models.layout import Feature
from hopefear.models.lm.arpa_reader import is_binarised, read_arpa
from hopefear.models.model import WordModel
from hopefear.parallel import Workers

INSTEAD = "to tune this system with its own decoder, use `hopefear tune --decoder`"
_BINARY_SUFFIXES = (".minlexr", ".minphr", ".binlexr.idx", ".binphr.idx")


@dataclass
class Configuration:
    path: Path
    features: list[Feature] = field(default_factory=list)
    language_models: list[Path] = field(default_factory=list)
    search: dict[str, Any] = field(default_factory=dict)

    def file(self, line: int, name: str) -> Path:
        """As in Moses, a name may leave out the suffix of a compressed or binarised file."""
        path = self.path.parent / name
        names = (f"{path}{suffix}" for suffix in ("", ".gz", *_BINARY_SUFFIXES))
        found = next((each for each in names if os.access(each, os.F_OK)), None)
        if found is None or Path(found).is_dir():
            raise line_error(self.path, line, f"no file {path}")
        if found.endswith(_BINARY_SUFFIXES) or is_binarised(found):
            raise self.refusal(line, f"{path} is binarised; import the text or ARPA file")
        return Path(found)

    def add_language_model(self, line: int, name: str, file: str, scale: float = 1.0) -> int:
        """Return its place among the language models."""
        place = len(self.language_models)
        self.features.append(Feature(name, "language model", place, scale))
        self.language_models.append(self.file(line, file))
        return place

    def word_models(self, workers: Workers) -> list[WordModel]:
        found = (read_arpa(path, workers) for path in self.language_models)
        return [WordModel(ngrams, ngrams.vocabulary) for ngrams in found]

    def number(self, line: int, text: str) -> int:
        if not re.fullmatch("-?[0-9]{1,9}", text):
            raise line_error(self.path, line, f"{quoted(text)} is not a whole number")
        return int(text)

    def refusal(self, line: int, cause: str) -> InputError:
        return line_error(self.path, line, f"{cause}; {INSTEAD}")


def is_set(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "yes", "y")
