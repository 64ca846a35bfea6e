"""cdec's configuration."""

import re
from pathlib import Path

from hopefear.errors import line_error, quoted, warn
from hopefear.lists.ini import Line
from hopefear.models.foreign.configuration import is_set, with_any_value
from hopefear.models.foreign.hiero import HieroSystem
from hopefear.models.layout import COPY_LENGTHS, LN_10, Feature

WORD_PENALTY = Feature("WordPenalty", "words", scale=-1 / LN_10)
STRUCTURE = [Feature("Glue", "glue"), Feature("PassThrough", "unknown")]
PASS_THROUGHS = [Feature(f"PassThrough_{x + 1}", "copy length", x) for x in range(COPY_LENGTHS)]
_NUMBERS = {"scfg_max_span_limit": "span_limit", "cubepruning_pop_limit": "pop_limit"}
# Settings that change no translation, or that only tune a search that we do not share. cdec turns
# a switch on whatever its value, so `false` makes none harmless.
_HARMLESS = {
    "formalism": "scfg",
    "scfg_default_nt": "X",
    "goal": "(?!X$).*",
    **with_any_value(
        """input quiet k_best unique_k_best intersection_strategy beam_prune density_prune
        scale_prune_srclen freeze_feature_set warn_0_weight show_config show_weights
        show_feature_dictionary show_tree_structure show_expected_length show_partition
        show_derivations show_derivations_mask extract_rules forest_output vector_format
        combine_size summary_feature_type cubepruning_pop_limit2 cubepruning_pop_limit3
        intersection_strategy2 intersection_strategy3 pb_max_distortion"""
    ),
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
        if key == "feature_function":
            _add_function(system, number, value.split())
        elif key == "grammar":
            system.add_grammars([system.file(number, value)])
        elif key == "weights":
            system.weight_file = system.file(number, value)
        elif key in _NUMBERS:
            system.search[_NUMBERS[key]] = system.number(number, value)
        elif key == "add_pass_through_rules":
            system.search["pass_through"] = True
            if value and not is_set(value):
                warn(f"{path}, line {number}: {line} turns them on, as in cdec; remove it for none")
        elif key == "add_extra_pass_through_features":
            system.check_harmless(number, f"{key}=", value, f"0|{COPY_LENGTHS}")
            system.features += PASS_THROUGHS[: int(value)]
        else:
            system.check_harmless(number, f"{key}=", value, _HARMLESS.get(key))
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
