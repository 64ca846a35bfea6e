"""Joshua's configuration."""

import os
import re
from pathlib import Path

from hopefear.errors import line_error
from hopefear.files.decimals import to_number
from hopefear.files.lines import filled_lines, read_blocks
from hopefear.lists.ini import Line
from hopefear.models.foreign.cdec import WORD_PENALTY
from hopefear.models.foreign.configuration import with_any_value
from hopefear.models.foreign.grammars import UnnamedScores
from hopefear.models.foreign.hiero import HieroSystem
from hopefear.models.layout import Feature

_GLUE = re.compile(
    r"""(?x) \[(\w+)\] \s \|\|\| \s (<s> | \[\1,1\] \s \[X,2\] | \[\1,1\] \s </s>)
    \s \|\|\| \s \2 \s \|\|\| \s (\S+)"""
)
_OPTION = re.compile(r"\s-([a-zA-Z]\S+)(?:\s+(?!-[a-zA-Z])(\S+))?")
_OLD_WEIGHTS = {"lm": "lm_0", "wordpenalty": "WordPenalty", "oovpenalty": "OOVPenalty"}
# It counts both sentence markers as words, and charges -100 for a copied word.
_PENALTIES = {
    "WordPenalty": WORD_PENALTY._replace(offset=2 * WORD_PENALTY.scale),
    "OOVPenalty": Feature("OOVPenalty", "unknown", scale=-100.0),
}
_LANGUAGE_MODELS = ("LanguageModel", "LanguageModelFF", "StateMinimizingLanguageModel")
_NUMBERS = {"poplimit": "pop_limit", "numtranslationoptions": "table_limit"}
_SWITCHES = "markoovs trueoovsonly parse constrainparse useposlabels fuzzymatching"
# Settings that change no translation. `lowercase` and some others are on whatever their values.
_HARMLESS = {
    "search": "cky",
    "inputtype": "plain",
    "defaultnonterminal": r"\[?X\]?",
    **dict.fromkeys(_SWITCHES.split(), "false"),
    **with_any_value(
        """v c config goalsymbol maxlen threads numparalleldecoders topn outputformat nbestlist
        useuniquenbest includealignindex inputfile weightfile filtergrammar amortize nodotchart
        cachedrulessize servertype serverport reorderinglimit rescoreforestweight fragmentmap
        usesentspecifictm addcombinedcost usetreenbest usekenlm usecubeprune
        usebeamandthresholdprune regexpgrammar"""
    ),
}


def read_joshua(path: Path, lines: list[Line]) -> HieroSystem:
    system = HieroSystem(path, search={"pop_limit": 100, "table_limit": 20})
    functions = []
    for number, line in lines:
        name, sign, value = map(str.strip, line.partition("="))
        key, words = re.sub("[-_]", "", name).lower(), value.split()
        options = dict(_OPTION.findall(value))
        if not sign:
            _add_weight(system, number, line.split())
        elif not words:
            raise line_error(path, number, f"{name} has no value")
        elif key == "tm":
            old = dict(zip(("owner", "maxspan", "path"), words[1:]))
            _add_grammar(system, number, words[0], options if "path" in options else old)
        elif key == "lm":
            old = dict(zip(("lm_type", "lm_order"), words[:-1]), lm_file=words[-1])
            _add_language_model(system, number, old)
        elif key == "featurefunction":
            functions.append(words[0])
            if words[0] in _LANGUAGE_MODELS:
                _add_language_model(system, number, options)
            elif value not in _PENALTIES:
                raise system.refusal(number, f"{value} is a feature function that hopefear lacks")
        elif key in _NUMBERS:
            system.search[_NUMBERS[key]] = system.number(number, value)
        elif key == "weightsfile":
            system.weight_file = system.file(number, value)
        else:
            system.check_harmless(number, f"{name} = ", value, _HARMLESS.get(key))
    # Older releases, which listed no feature functions, supplied the penalties themselves.
    system.features[:0] = [x for x in _PENALTIES.values() if x.name in functions or not functions]
    if not any(feature.kind == "glue" for feature in system.features):
        system.features.append(Feature("tm_glue_0", "glue", offset=1.0))
    return system


def _add_language_model(system: HieroSystem, line: int, options: dict[str, str]) -> None:
    if others := options.keys() - {"lm_type", "lm_order", "lm_file", "oov_feature"}:
        raise system.refusal(line, f"hopefear lacks a language model's -{min(others)}")
    name = f"lm_{len(system.language_models)}"
    file, order = options.get("lm_file", ""), options.get("lm_order")
    place = system.add_language_model(line, name, file, order)
    if "oov_feature" in options:
        system.features.append(Feature(f"{name}_oov", "unseen", place))


def _add_weight(system: HieroSystem, line: int, words: list[str]) -> None:
    if len(words) < 2 or (value := to_number(words[-1])) is None:
        raise line_error(system.path, line, "expected `key = value`, or a name and its weight")
    name = "_".join(["tm", *words[1:-1]]) if words[0] == "phrasemodel" else words[0]
    system.weights[_OLD_WEIGHTS.get(name, name)] = value


def _add_grammar(system: HieroSystem, line: int, form: str, options: dict[str, str]) -> None:
    # A packed grammar is a folder.
    is_packed = os.access(f"{system.path.parent / options.get('path', '')}/", os.F_OK)
    if form not in ("thrax", "hiero") or len(options) < 3 or is_packed:
        raise system.refusal(line, "hopefear reads only text grammars of type thrax or hiero")
    path = system.file(line, options["path"])
    prefix = f"tm_{options.get('owner')}_"
    if (span := system.number(line, options.get("maxspan", "20"))) >= 0:
        if system.search.setdefault("span_limit", span) != span:
            raise system.refusal(line, "hopefear has one -maxspan for all grammars")
        system.grammars.append((path, UnnamedScores(prefix, -1.0, counts_named=False)))
    elif options.get("owner") != "glue":
        # Joshua would add its own glue grammar beside this one.
        raise system.refusal(line, "hopefear takes -maxspan -1 only with -owner glue")
    else:
        system.features.append(_glue(system, line, path))


def _glue(system: HieroSystem, line: int, path: Path) -> Feature:
    rules = [" ".join(rule.split()) for _, rule in filled_lines(read_blocks(path))]
    matches = filter(None, map(_GLUE.fullmatch, rules))
    costs = {x[2].split()[-1]: cost for x in matches if (cost := to_number(x[3])) is not None}
    if not len(rules) == len(costs) == 3:
        raise system.refusal(line, f"{path} is not the usual glue grammar")
    # Its glue counts the first piece too, and each sentence uses the other two rules once.
    return Feature("tm_glue_0", "glue", scale=-costs["[X,2]"], offset=-sum(costs.values()))
