"""`import`: another toolkit's system as a model folder."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from hopefear.api.encodings import with_encoding
from hopefear.api.options import check_all_taken, take
from hopefear.errors import InputError, counted, note
from hopefear.models.folder import claimed_for_model, save_model
from hopefear.models.hiero_systems import import_hiero
from hopefear.models.moses_system import import_moses
from hopefear.nbest.ini import SECTION
from hopefear.nbest.weight_files import WeightsLike, load_weights
from hopefear.parallel import Workers
from hopefear.text.files import FilePath, read_blocks


@with_encoding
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
    lines = [line for block in read_blocks(config) for line in block.lines()]
    with claimed_for_model(output):
        if not any(map(SECTION.fullmatch, lines)):
            model = import_hiero(Path(config), lines, grammars, given, workers)
        elif grammars:
            raise InputError(f"{config} is Moses', and --grammar is for cdec")
        else:
            model = import_moses(Path(config), lines, given, workers)
        save_model(model, output)
    rules, features = len(model.tables.rules.scores), len(model.features)
    note(f"wrote {output}: {counted(rules, 'rule')}, {counted(features, 'feature')}")
