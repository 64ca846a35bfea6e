"""A Moses phrase-based system, from its moses.ini, as a model."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from hopefear.errors import InputError, counted, line_error, listed, note, quoted, warn
from hopefear.lists.ini import SECTION, FeatureFunction, feature_functions, section_bodies
from hopefear.lists.names import by_label, column_names
from hopefear.lists.weight_files import parse_weights
from hopefear.lists.weights import Weights
from hopefear.models.foreign.configuration import OFF, Configuration, is_set
from hopefear.models.foreign.moses_settings import OPTIONS, PRUNING, SECTIONS
from hopefear.models.foreign.moses_tables import TableFile, read_moses_tables
from hopefear.models.layout import LN_10, Feature
from hopefear.models.model import Model, build_model
from hopefear.runtime.parallel import Workers

# Each penalty's raw quantity, and Moses' factor for it.
PENALTIES = {
    "WordPenalty": ("words", -1.0),
    "PhrasePenalty": ("rules", 1.0),
    "UnknownWordPenalty": ("unknown", -100.0),
    "Distortion": ("jump", -1.0),
}
_LANGUAGE_MODELS = ("KENLM", "SRILM", "IRSTLM")
_BINARY_TABLES = ("ProbingPT", "PhraseDictionaryCompact", "PhraseDictionaryBinary")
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
_SUPPORTED = {"feature", "weight", "weight-file", *_NUMBERS, *_FLAGS}


@dataclass
class _System(Configuration):
    phrases: TableFile | None = None
    reordering: TableFile | None = None

    def add(self, function: FeatureFunction) -> None:
        for option in ("factor", "input-factor", "output-factor"):
            if function.options.get(option, "0") != "0":
                raise self._refused(function, "uses factors, which hopefear lacks")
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
            raise self._refused(function, "is a binarised table; import the text table")
        else:
            raise self._refused(function, "is a feature function that hopefear lacks")
        for option, value in function.options.items():
            setting = f"{function.kind}'s {option}="
            self.check_harmless(function.line, setting, value, OPTIONS.get(option))
        if is_set(function.options.get("drop")):
            self.search["drop_unknown"] = True

    def _add_language_model(self, function: FeatureFunction) -> None:
        line, _, label, options = function
        name, *unseen = column_names(label, 1 + is_set(options.get("oov-feature")))
        path, order = options.get("path", ""), options.get("order")
        place = self.add_language_model(line, name, path, order, LN_10)
        self.features += [Feature(each, "unseen", place) for each in unseen]

    def _add_phrases(self, function: FeatureFunction) -> None:
        if self.phrases:
            raise self._refused(function, "is a second phrase table, and hopefear takes one")
        options = function.options
        width = self.number(function.line, options.get("num-features", "4"))
        self.phrases = self._table(function, "score", list(range(width)))
        self.search["table_limit"] = self.number(function.line, options.get("table-limit", "20"))

    def _add_reordering(self, function: FeatureFunction) -> None:
        if self.reordering:
            raise self._refused(function, "is a second reordering table, and hopefear takes one")
        if "property-index" in function.options:
            raise self._refused(function, "is part of a binarised table; import the text table")
        if not (match := _REORDERING.fullmatch(kind := function.options.get("type", ""))):
            problem = f"has type {quoted(kind)}, and hopefear has only msd-*-fe"
            raise self._refused(function, problem)
        self.reordering = self._table(function, "reordering", list(_REORDERING_COLUMNS[match[1]]))

    def _table(self, function: FeatureFunction, kind: str, columns: list[int]) -> TableFile:
        names = column_names(function.name, len(columns))
        self.features += [Feature(name, kind, column) for name, column in zip(names, columns)]
        return TableFile(self.file(function.line, function.options.get("path", "")), names, columns)

    def _refused(self, function: FeatureFunction, cause: str) -> InputError:
        return self.refusal(function.line, f"{function.kind} ({function.name}) {cause}")


def import_moses(path: Path, lines: list[str], given: Weights | None, workers: Workers) -> Model:
    system = _configured(path, lines)
    if system.phrases is None:
        raise InputError(f"{path} names no phrase table (PhraseDictionaryMemory) under [feature]")
    weights = _weights(system, given or parse_weights(str(path), lines))
    word_models = system.word_models(workers)
    rules = read_moses_tables(system.phrases, system.reordering, workers)
    model = build_model(rules, word_models, system.features, weights, workers)
    return replace(model, tables=model.tables.for_phrases(), search=system.search)


def _configured(path: Path, lines: list[str]) -> _System:
    bodies = section_bodies(lines)
    system = _System(path, search={"distortion_limit": -1})
    if "ttable-file" in bodies:
        remedy = "convert it with its convert-moses-ini-to-v2.perl"
        raise InputError(f"{path} is in Moses' old format; {remedy}")
    for function in feature_functions(bodies["feature"]):
        system.add(function)
    headings = {x[1]: line for line, x in enumerate(map(SECTION.fullmatch, lines), 1) if x}
    for section, line in headings.items():
        # Moses skips a heading that has no value, but its writer meant to turn a switch on.
        if not bodies[section] and (section in _FLAGS or SECTIONS.get(section) == OFF):
            problem = f"[{section}] has no value, so Moses ignores it; remove it, or add a line `1`"
            raise line_error(path, line, problem)
        for number, value in () if section in _SUPPORTED else bodies[section]:
            system.check_harmless(number, f"[{section}] ", value, SECTIONS.get(section))
    if unused := [f"[{section}]" for section in PRUNING if bodies.get(section)]:
        note(f"{path}: hopefear prunes by --pop-limit and --table-limit, not {listed(unused)}")
    for section, option in _NUMBERS.items():
        for setting in bodies[section]:
            system.search[option] = system.number(*setting)
    for section, option in _FLAGS.items():
        if any(is_set(line) for _, line in bodies[section]):
            system.search[option] = True
    return system


def _weights(system: _System, given: Weights) -> Weights:
    names = [feature.name for feature in system.features]
    # Moses never tunes this one, and supplies its weight if the file does not.
    hidden = {each.name: 1.0 for each in system.features if each.kind == "unknown"}
    values = hidden | dict(given)
    offered = by_label(values)
    for label, columns in by_label(names).items():
        if offered.get(label) != columns:
            raise InputError(
                f"{system.path}: feature {label} has {counted(len(columns), 'value')} but "
                f"{counted(len(offered.get(label, ())), 'weight')} under [weight]"
            )
    if unused := [name for name in given if name not in names]:
        warn(f"{system.path}: no feature has the weight {listed(by_label(unused))}")
    return Weights({name: values[name] for name in names}, frozen=given.frozen.union(hidden))
