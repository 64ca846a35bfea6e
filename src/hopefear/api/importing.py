"""`import`: another toolkit's system as a model folder."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from hopefear.api.options import check_all_taken, take
from hopefear.api.surroundings import its_encoding, within
from hopefear.errors import InputError, counted, note
from hopefear.files.clashes import check_outputs
from hopefear.files.lines import FilePath, read_whole
from hopefear.files.mentions import named_by_configuration
from hopefear.lists.ini import SECTION, without_comments
from hopefear.lists.weight_files import WeightsLike, load_weights
from hopefear.models.folder import claimed_for_model, model_output, save_model, unless_kept
from hopefear.models.foreign.cdec import read_cdec
from hopefear.models.foreign.joshua import read_joshua
from hopefear.models.foreign.moses import import_moses
from hopefear.runtime.parallel import Workers


@within(its_encoding)
def import_system(
    config: FilePath,
    output: FilePath,
    weights: WeightsLike | None = None,
    grammar: FilePath | Sequence[FilePath] = (),
    **options: Any,
) -> None:
    """Convert the system that a moses.ini, a cdec.ini or a joshua.config describes.

    Args:
        weights: In place of the configuration's; cdec keeps them apart.
        grammar: Further grammars for cdec: files, or folders of per-sentence ones.
        options: `threads`; and `progress`, to show long work.
    """
    grammars = list(map(Path, [grammar] if isinstance(grammar, str | PathLike) else grammar))
    given = None if weights is None else load_weights(weights)
    workers = take(Workers, options)
    check_all_taken(options)
    lines = read_whole(config).lines()
    named = named_by_configuration("\n".join(lines), Path(config).parent)
    inputs = [config, grammars, *(unless_kept(each, output) for each in [weights, *named])]
    check_outputs(inputs, folders=[model_output(output)])
    with claimed_for_model(output):
        if not any(map(SECTION.fullmatch, lines)):
            content = without_comments(enumerate(lines, 1))
            is_joshua = any(re.match(r"tm\s*=", line) for _, line in content)
            system = (read_joshua if is_joshua else read_cdec)(Path(config), content)
            system.add_grammars(grammars)
            model = system.model(given, workers)
        elif grammars:
            raise InputError(f"{config} is Moses', and --grammar is for cdec")
        else:
            model = import_moses(Path(config), lines, given, workers)
        save_model(replace(model, scoring={"tokenize": "none"}), output)
    rules, features = len(model.tables.rules.scores), len(model.features)
    note(f"wrote {output}: {counted(rules, 'rule')}, {counted(features, 'feature')}")
