"""Joshua's configuration."""

import os
import re
from pathlib import Path

from hopefear.errors import line_error
from hopefear.models.foreign.cdec import WORD_PENALTY
from hopefear.models.foreign.configuration import is_set
from hopefear.models.foreign.grammars import Unnamed
from hopefear.models.foreign.hiero import HieroSystem
from hopefear.models.layout import Feature
from hopefear.nbest.ini import Line
from hopefear.text.decimals import to_number
from hopefear.text.files import filled_lines, read_blocks

_GLUE = re.compile(r"\[(\w+)\] \|\|\| \[\1,1\] \[X,2\] \|\|\| \[\1,1\] \[X,2\] \|\|\| (\S+)")
_OLD_WEIGHTS = {"lm": "lm_0", "wordpenalty": "WordPenalty", "oovpenalty": "OOVPenalty"}


def read_joshua(path: Path, lines: list[Line]) -> HieroSystem:
    """It counts both sentence markers as words, and charges -100 for a copied word."""
    system = HieroSystem(path)
    system.features.append(WORD_PENALTY._replace(offset=2 * WORD_PENALTY.scale))
    system.features.append(Feature("OOVPenalty", "unknown", scale=-100.0))
    system.search["pop_limit"] = 100
    for number, line in lines:
        key, sign, value = map(str.strip, line.partition("="))
        key = re.sub("[-_]", "", key).lower()
        words = value.split()
        options = {name.lstrip("-"): x for name, x in zip(words[1::2], words[2::2])}
        if not sign:
            _add_weight(system, number, line.split())
        elif not words and key in ("tm", "lm"):
            raise line_error(path, number, f"{key} has no value")
        elif key == "tm":
            old = dict(zip(("owner", "maxspan", "path"), words[1:]))
            _add_grammar(system, number, words[0], options if "path" in options else old)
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
        system.grammars.append((path, Unnamed(prefix, -1.0)))
        system.search["span_limit"] = span
        return
    rules = [" ".join(rule.split()) for _, rule in filled_lines(read_blocks(path))]
    costs = [to_number(match[2]) for match in map(_GLUE.fullmatch, rules) if match]
    if len(rules) != 3 or len(costs) != 1 or costs[0] is None:
        raise system.refusal(line, f"{path} is not the usual glue grammar")
    # Its glue counts the first piece too.
    system.features.append(Feature(f"{prefix}0", "glue", scale=-costs[0], offset=-costs[0]))
