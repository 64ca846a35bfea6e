"""A cdec or Joshua system, from its configuration, as a model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hopefear.errors import InputError, line_error, listed, quoted, warn
from hopefear.models.arpa_reader import read_arpa
from hopefear.models.grammar.reading import Unnamed, read_grammars
from hopefear.models.layout import COPY_LENGTHS, LN_10, Feature
from hopefear.models.model import Model, WordModel, build_model
from hopefear.models.moses_system import INSTEAD, is_binary_model, is_set
from hopefear.nbest.ini import Line, without_comments
from hopefear.nbest.numbers import to_number
from hopefear.nbest.weight_files import read_weights
from hopefear.nbest.weights import Weights
from hopefear.parallel import Workers
from hopefear.text.files import filled_lines, read_blocks

WORD_PENALTY = Feature("WordPenalty", "words", scale=-1 / LN_10)
CDEC_STRUCTURE = [Feature("Glue", "glue"), Feature("PassThrough", "unknown")]
CDEC_COPY_LENGTHS = [Feature(f"PassThrough_{x + 1}", "copy length", x) for x in range(COPY_LENGTHS)]
_CDEC_UNNAMED = Unnamed("PhraseModel_", 1.0)
_CDEC_NUMBERS = {"scfg_max_span_limit": "span_limit", "cubepruning_pop_limit": "pop_limit"}
# Settings that change the output in ways that we lack, unless they have this value.
_CDEC_REFUSED = {
    "formalism": "scfg",
    "scfg_extra_glue_grammar": None,
    "scfg_no_hiero_glue_grammar": "false",
    "scfg_default_nt": "X",
    "feature_function2": None,
    "feature_function3": None,
}
_JOSHUA_GLUE = re.compile(r"\[(\w+)\] \|\|\| \[\1,1\] \[X,2\] \|\|\| \[\1,1\] \[X,2\] \|\|\| (\S+)")
_OLD_JOSHUA_WEIGHTS = {"lm": "lm_0", "wordpenalty": "WordPenalty", "oovpenalty": "OOVPenalty"}


@dataclass
class _System:
    path: Path
    features: list[Feature] = field(default_factory=list)
    grammars: list[tuple[Path, Unnamed]] = field(default_factory=list)
    language_models: list[Path] = field(default_factory=list)
    search: dict[str, Any] = field(default_factory=lambda: {"table_limit": 0})
    weights: dict[str, float] = field(default_factory=dict)
    weight_file: Path | None = None

    def file(self, line: int, name: str) -> Path:
        if not (path := self.path.parent / name).is_file():
            raise line_error(self.path, line, f"no file {path}")
        return path

    def add_language_model(self, line: int, name: str, file: str) -> int:
        if is_binary_model(path := self.file(line, file)):
            raise self.refusal(line, f"{path} is binarised; import the ARPA file")
        self.features.append(Feature(name, "language model", len(self.language_models)))
        self.language_models.append(path)
        return len(self.language_models) - 1

    def number(self, line: int, text: str) -> int:
        if not re.fullmatch("-?[0-9]{1,9}", text):
            raise line_error(self.path, line, f"{quoted(text)} is not a whole number")
        return int(text)

    def refusal(self, line: int, cause: str) -> InputError:
        return line_error(self.path, line, f"{cause}; {INSTEAD}")


def import_hiero(
    path: Path,
    lines: list[str],
    grammars: Sequence[Path],
    weights: Weights | None,
    workers: Workers,
) -> Model:
    """`grammars` are files, or folders of them, that the configuration does not name."""
    content = without_comments(enumerate(lines, 1))
    is_joshua = any(re.match(r"tm\s*=", line) for _, line in content)
    system = (_joshua if is_joshua else _cdec)(_System(path), content)
    for each in grammars:
        files = sorted(x for x in each.iterdir() if x.name[0] != ".") if each.is_dir() else [each]
        system.grammars += [(file, _CDEC_UNNAMED) for file in files]
    if not system.grammars:
        raise InputError(f"{path} names no grammar; give files or a folder of them with --grammar")
    given = weights or (read_weights(system.weight_file) if system.weight_file else system.weights)
    if not given:
        raise InputError(f"{path} has no weights; give them with --weights")
    ngrams = workers.map(read_arpa, system.language_models, "reading language models")
    rules = read_grammars(system.grammars, workers)
    features = [Feature(name, "score", at) for at, name in enumerate(rules.names)] + system.features
    if len({each.name for each in features}) < len(features):
        raise InputError(f"{path}: a rule's score has the name of another feature; {INSTEAD}")
    word_models = [WordModel(each, each.vocabulary) for each in ngrams]
    model = build_model(rules, word_models, features, _fitted(given, features, path))
    return replace(model, kind="hiero", search=system.search)


def _fitted(given: Mapping[str, float], features: list[Feature], path: Path) -> Weights:
    """Both decoders take a missing weight for zero."""
    weights = {each.name: given.get(each.name, 0.0) for each in features}
    if unused := [name for name, value in given.items() if value and name not in weights]:
        warn(f"{path}: no feature has the weight {listed(unused)}")
    return Weights(weights)


def _cdec(system: _System, lines: list[Line]) -> _System:
    system.features += CDEC_STRUCTURE
    system.search |= {"pop_limit": 200, "span_limit": 10, "pass_through": False}
    for number, line in lines:
        key, sign, value = map(str.strip, line.partition("="))
        if not sign:
            problem = f"expected a moses.ini, or cdec's or Joshua's `key=value`, not {quoted(line)}"
            raise line_error(system.path, number, problem)
        if _CDEC_REFUSED.get(key, value) != value:
            raise system.refusal(number, f"hopefear lacks {key}={value}")
        if key == "feature_function":
            _add_cdec_function(system, number, value.split())
        elif key == "grammar":
            system.grammars.append((system.file(number, value), _CDEC_UNNAMED))
        elif key == "weights":
            system.weight_file = system.file(number, value)
        elif key in _CDEC_NUMBERS:
            system.search[_CDEC_NUMBERS[key]] = system.number(number, value)
        elif key == "add_pass_through_rules":
            system.search["pass_through"] = is_set(value or "true")
        elif key == "add_extra_pass_through_features" and (count := system.number(number, value)):
            if count != COPY_LENGTHS:
                raise system.refusal(number, f"hopefear has {COPY_LENGTHS} such features, or none")
            system.features += CDEC_COPY_LENGTHS
    return system


def _add_cdec_function(system: _System, line: int, words: list[str]) -> None:
    if words == ["WordPenalty"]:
        system.features.append(WORD_PENALTY)
        return
    match = re.fullmatch(r"KLanguageModel (?:-n (\S+) )?([^-].*?)(?: -n (\S+))?", " ".join(words))
    if not match or " -" in match[2]:
        raise system.refusal(line, f"{' '.join(words)} is a feature function that hopefear lacks")
    name = match[1] or match[3] or "LanguageModel"
    place = system.add_language_model(line, name, match[2])
    system.features.append(Feature(f"{name}_OOV", "unseen", place))


def _joshua(system: _System, lines: list[Line]) -> _System:
    """It counts both sentence markers as words, and charges -100 for a copied word."""
    system.features.append(WORD_PENALTY._replace(offset=2 * WORD_PENALTY.scale))
    system.features.append(Feature("OOVPenalty", "unknown", scale=-100.0))
    system.search["pop_limit"] = 100
    for number, line in lines:
        key, sign, value = map(str.strip, line.partition("="))
        key = re.sub("[-_]", "", key).lower()
        words = value.split()
        options = {name.lstrip("-"): x for name, x in zip(words[1::2], words[2::2])}
        if not sign:
            _add_joshua_weight(system, number, line.split())
        elif key == "tm":
            old = dict(zip(("owner", "maxspan", "path"), words[1:]))
            _add_joshua_grammar(system, number, words[0], options if "path" in options else old)
        elif key == "lm" or (
            key == "featurefunction" and "lm_file" in options and "lm_class" not in value
        ):
            name = f"lm_{len(system.language_models)}"
            system.add_language_model(number, name, options.get("lm_file", words[-1]))
        elif key == "featurefunction" and words not in (["WordPenalty"], ["OOVPenalty"]):
            raise system.refusal(number, f"{value} is a feature function that hopefear lacks")
        elif key == "poplimit":
            system.search["pop_limit"] = system.number(number, value)
        elif key == "trueoovsonly":
            system.search["pass_through"] = not is_set(value)
        elif key == "weightsfile":
            system.weight_file = system.file(number, value)
    return system


def _add_joshua_weight(system: _System, line: int, words: list[str]) -> None:
    if len(words) < 2 or (value := to_number(words[-1])) is None:
        raise line_error(system.path, line, "expected `key = value`, or a name and its weight")
    name = "_".join(["tm", *words[1:-1]]) if words[0] == "phrasemodel" else words[0]
    system.weights[_OLD_JOSHUA_WEIGHTS.get(name, name)] = value


def _add_joshua_grammar(system: _System, line: int, form: str, options: dict[str, str]) -> None:
    if (
        form not in ("thrax", "hiero")
        or len(options) < 3
        or (system.path.parent / options["path"]).is_dir()
    ):
        raise system.refusal(line, "hopefear reads only text grammars of type thrax or hiero")
    path = system.file(line, options["path"])
    prefix = f"tm_{options.get('owner')}_"
    if (span := system.number(line, options.get("maxspan", "20"))) >= 0:
        system.grammars.append((path, Unnamed(prefix, -1.0)))
        system.search["span_limit"] = span
        return
    rules = [" ".join(rule.split()) for _, rule in filled_lines(read_blocks(path))]
    costs = [to_number(match[2]) for match in map(_JOSHUA_GLUE.fullmatch, rules) if match]
    if len(rules) != 3 or len(costs) != 1 or costs[0] is None:
        raise system.refusal(line, f"{path} is not the usual glue grammar")
    # Its glue counts the first piece too.
    system.features.append(Feature(f"{prefix}0", "glue", scale=-costs[0], offset=-costs[0]))
