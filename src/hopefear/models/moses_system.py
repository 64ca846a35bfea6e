"""A Moses phrase-based system, from its moses.ini, as a model."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hopefear.errors import InputError, counted, line_error, listed, quoted, warn
from hopefear.models.arpa_reader import read_arpa
from hopefear.models.layout import LN_10, Feature
from hopefear.models.model import Model, WordModel, build_model
from hopefear.models.moses_tables import Table, read_moses_tables
from hopefear.nbest.ini import FeatureFunction, Line, feature_functions, section_bodies
from hopefear.nbest.names import by_label, column_names
from hopefear.nbest.weight_files import read_weights
from hopefear.nbest.weights import Weights
from hopefear.parallel import Workers

# Each penalty's raw quantity, and Moses' factor for it.
PENALTIES = {
    "WordPenalty": ("words", -1.0),
    "PhrasePenalty": ("rules", 1.0),
    "UnknownWordPenalty": ("unknown", -100.0),
    "Distortion": ("jump", -1.0),
}
_LANGUAGE_MODELS = ("KENLM", "SRILM", "IRSTLM")
_BINARY_TABLES = ("ProbingPT", "PhraseDictionaryCompact", "PhraseDictionaryBinary")
_BINARY_SUFFIXES = (".minlexr", ".minphr", ".binlexr.idx", ".binphr.idx")
_REORDERING = re.compile(r"(?:wbe-|phrase-)?msd-(bidirectional|backward|forward)-fe(?:-allff)?")
_REORDERING_COLUMNS = {"bidirectional": range(6), "backward": range(3), "forward": range(3, 6)}
_NUMBERS = {
    "max-phrase-length": "phrase_limit",
    "distortion-limit": "distortion_limit",
    "cube-pruning-pop-limit": "pop_limit",
}
_FLAGS = {
    "drop-unknown": "drop_unknown",
    "monotone-at-punctuation": "monotone_at_punctuation",
    "minimum-bayes-risk": "mbr",
}
# Sections that change the output in ways that we lack, unless they have one of these values.
_REFUSED = {
    "inputtype": ("0",),
    "input-factors": ("0",),
    "output-factors": ("0",),
    "search-algorithm": ("0", "1"),
    "xml-input": ("pass-through",),
    "mapping": ("0 T 0", "T 0"),
}
INSTEAD = "to tune this system with its own decoder, use `hopefear tune --decoder`"


@dataclass
class _System:
    path: Path
    features: list[Feature] = field(default_factory=list)
    language_models: list[Path] = field(default_factory=list)
    phrases: Table | None = None
    reordering: Table | None = None
    search: dict[str, Any] = field(default_factory=dict)

    def add(self, function: FeatureFunction) -> None:
        for option in ("factor", "input-factor", "output-factor"):
            if function.options.get(option, "0") != "0":
                raise self.refusal(function, "uses factors, which hopefear lacks")
        if function.kind in PENALTIES:
            kind, scale = PENALTIES[function.kind]
            self.features.append(Feature(function.name, kind, scale=scale))
        elif function.kind in _LANGUAGE_MODELS:
            self._add_language_model(function)
        elif function.kind == "PhraseDictionaryMemory":
            self._add_phrases(function)
        elif function.kind == "LexicalReordering":
            self._add_reordering(function)
        elif function.kind in _BINARY_TABLES:
            raise self.refusal(function, "is a binarised table; import the text table")
        else:
            raise self.refusal(function, "is a feature function that hopefear lacks")

    def _add_language_model(self, function: FeatureFunction) -> None:
        index = len(self.language_models)
        counts_unseen = is_set(function.options.get("oov-feature"))
        names = column_names(function.name, 1 + counts_unseen)
        self.features.append(Feature(names[0], "language model", index, LN_10))
        self.features += [Feature(name, "unseen", index) for name in names[1:]]
        self.language_models.append(self._file(function))

    def _add_phrases(self, function: FeatureFunction) -> None:
        if self.phrases:
            raise self.refusal(function, "is a second phrase table, and hopefear takes one")
        options = function.options
        width = self.number((function.line, options.get("num-features", "4")), "num-features")
        self.phrases = self._table(function, "score", list(range(width)))
        limit = function.line, options.get("table-limit", "20")
        self.search["table_limit"] = self.number(limit, "table-limit")

    def _add_reordering(self, function: FeatureFunction) -> None:
        if self.reordering:
            raise self.refusal(function, "is a second reordering table, and hopefear takes one")
        if "property-index" in function.options:
            raise self.refusal(function, "is part of a binarised table; import the text table")
        if not (match := _REORDERING.fullmatch(kind := function.options.get("type", ""))):
            raise self.refusal(function, f"has type {quoted(kind)}, and hopefear has only msd-*-fe")
        if any(option.startswith(("sparse-", "default-scores")) for option in function.options):
            raise self.refusal(function, "has sparse or default scores, which hopefear lacks")
        self.reordering = self._table(function, "reordering", list(_REORDERING_COLUMNS[match[1]]))

    def _table(self, function: FeatureFunction, kind: str, columns: list[int]) -> Table:
        names = column_names(function.name, len(columns))
        self.features += [Feature(name, kind, column) for name, column in zip(names, columns)]
        return Table(self._file(function), names, columns)

    def _file(self, function: FeatureFunction) -> Path:
        path = self.path.parent / function.options.get("path", "")
        for found in (path, Path(f"{path}.gz")):
            if found.is_file():
                if found.suffix in _BINARY_SUFFIXES or is_binary_model(found):
                    break
                return found
        else:
            if not any(Path(f"{path}{suffix}").exists() for suffix in _BINARY_SUFFIXES):
                raise line_error(self.path, function.line, f"{function.name}: no file {path}")
        raise self.refusal(function, f"is binarised ({path}); import the text or ARPA file")

    def number(self, line: Line, what: str) -> int:
        if not re.fullmatch("-?[0-9]{1,9}", line[1]):
            raise line_error(self.path, line[0], f"{what} is {quoted(line[1])}, not a whole number")
        return int(line[1])

    def refusal(self, function: FeatureFunction, cause: str) -> InputError:
        what = f"{function.kind} ({function.name})"
        return line_error(self.path, function.line, f"{what} {cause}; {INSTEAD}")


def import_moses(path: Path, lines: list[str], given: Weights | None, workers: Workers) -> Model:
    system = _configured(path, lines)
    if system.phrases is None:
        raise InputError(f"{path} names no phrase table (PhraseDictionaryMemory) under [feature]")
    weights = _weights(system, given or read_weights(path))
    ngrams = workers.map(read_arpa, system.language_models, "reading language models")
    rules = read_moses_tables(system.phrases, system.reordering, workers)
    word_models = [WordModel(each, each.vocabulary) for each in ngrams]
    return replace(build_model(rules, word_models, system.features, weights), search=system.search)


def _configured(path: Path, lines: list[str]) -> _System:
    bodies = section_bodies(lines)
    system = _System(path, search={"distortion_limit": -1})
    if "ttable-file" in bodies:
        raise InputError(
            f"{path} is in Moses' old format; convert it with its convert-moses-ini-to-v2.perl"
        )
    for function in feature_functions(bodies["feature"]):
        system.add(function)
    for section, allowed in _REFUSED.items():
        for number, line in bodies[section]:
            if " ".join(line.split()) not in allowed:
                raise line_error(path, number, f"hopefear lacks [{section}] {line}; {INSTEAD}")
    for section, option in _NUMBERS.items():
        for setting in bodies[section]:
            system.search[option] = system.number(setting, section)
    for section, option in _FLAGS.items():
        if section in bodies:
            system.search[option] = all(is_set(line) for _, line in bodies[section])
    return system


def _weights(system: _System, given: Weights) -> Weights:
    names = [feature.name for feature in system.features]
    # Moses never tunes this one, and supplies its weight if the file does not.
    hidden = {each.name: 1.0 for each in system.features if each.kind == "unknown"}
    values = hidden | dict(given)
    offered = by_label(values)
    for label, own in by_label(names).items():
        if offered.get(label) != own:
            raise InputError(
                f"{system.path}: feature {label} has {counted(len(own), 'value')} but "
                f"{counted(len(offered.get(label, ())), 'weight')} under [weight]"
            )
    if unused := [name for name in given if name not in names]:
        warn(f"{system.path}: no feature has the weight {listed(by_label(unused))}")
    return Weights({name: values[name] for name in names}, frozen=given.frozen.union(hidden))


def is_binary_model(path: Path) -> bool:
    """Whether KenLM or IRSTLM compiled it."""
    with path.open("rb") as file:
        return file.read(8).startswith((b"mmap lm ", b"blmt"))


def is_set(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "yes", "y")
