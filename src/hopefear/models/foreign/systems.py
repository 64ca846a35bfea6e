"""Which toolkit a configuration belongs to."""

import re
from pathlib import Path

from hopefear.errors import InputError
from hopefear.lists.ini import SECTION, without_comments
from hopefear.lists.weights import Weights
from hopefear.models.foreign.cdec import read_cdec
from hopefear.models.foreign.joshua import read_joshua
from hopefear.models.foreign.moses import import_moses
from hopefear.models.model import Model
from hopefear.runtime.parallel import Workers


def read_system(
    config: Path, lines: list[str], grammars: list[Path], weights: Weights | None, workers: Workers
) -> Model:
    """`lines` are the configuration's. `weights` replace its own."""
    if any(map(SECTION.fullmatch, lines)):
        if grammars:
            raise InputError(f"{config} is Moses', and --grammar is for cdec")
        return import_moses(config, lines, weights, workers)
    content = without_comments(enumerate(lines, 1))
    is_joshua = any(re.match(r"tm\s*=", line) for _, line in content)
    system = (read_joshua if is_joshua else read_cdec)(config, content)
    system.add_grammars(grammars)
    return system.model(weights, workers)
