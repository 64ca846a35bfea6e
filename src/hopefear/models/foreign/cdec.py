"""cdec's configuration."""

import re
from pathlib import Path

from hopefear.errors import line_error, quoted
from hopefear.models.foreign.configuration import is_set
from hopefear.models.foreign.hiero import HieroSystem
from hopefear.models.layout import COPY_LENGTHS, LN_10, Feature
from hopefear.nbest.ini import Line

WORD_PENALTY = Feature("WordPenalty", "words", scale=-1 / LN_10)
STRUCTURE = [Feature("Glue", "glue"), Feature("PassThrough", "unknown")]
PASS_THROUGHS = [Feature(f"PassThrough_{x + 1}", "copy length", x) for x in range(COPY_LENGTHS)]
_NUMBERS = {"scfg_max_span_limit": "span_limit", "cubepruning_pop_limit": "pop_limit"}
# Settings that change the output in ways that we lack, unless they have this value.
_REFUSED = {
    "formalism": "scfg",
    "scfg_extra_glue_grammar": None,
    "scfg_no_hiero_glue_grammar": "false",
    "scfg_default_nt": "X",
    "feature_function2": None,
    "feature_function3": None,
}


def read_cdec(path: Path, lines: list[Line]) -> HieroSystem:
    system = HieroSystem(path)
    system.features += STRUCTURE
    system.search |= {"pop_limit": 200, "span_limit": 10, "pass_through": False}
    for number, line in lines:
        key, sign, value = map(str.strip, line.partition("="))
        if not sign:
            problem = f"expected a moses.ini, or cdec's or Joshua's `key=value`, not {quoted(line)}"
            raise line_error(system.path, number, problem)
        if _REFUSED.get(key, value) != value:
            raise system.refusal(number, f"hopefear lacks {key}={value}")
        if key == "feature_function":
            _add_function(system, number, value.split())
        elif key == "grammar":
            system.add_grammars([system.file(number, value)])
        elif key == "weights":
            system.weight_file = system.file(number, value)
        elif key in _NUMBERS:
            system.search[_NUMBERS[key]] = system.number(number, value)
        elif key == "add_pass_through_rules":
            system.search["pass_through"] = is_set(value or "true")
        elif key == "add_extra_pass_through_features" and (count := system.number(number, value)):
            if count != COPY_LENGTHS:
                raise system.refusal(number, f"hopefear has {COPY_LENGTHS} such features, or none")
            system.features += PASS_THROUGHS
    return system


def _add_function(system: HieroSystem, line: int, words: list[str]) -> None:
    if words == ["WordPenalty"]:
        system.features.append(WORD_PENALTY)
        return
    match = re.fullmatch(r"KLanguageModel (?:-n (\S+) )?([^-].*?)(?: -n (\S+))?", " ".join(words))
    if not match or " -" in match[2]:
        raise system.refusal(line, f"{' '.join(words)} is a feature function that hopefear lacks")
    name = match[1] or match[3] or "LanguageModel"
    place = system.add_language_model(line, name, match[2])
    system.features.append(Feature(f"{name}_OOV", "unseen", place))
