"""`import`: another toolkit's system as a model folder."""

from pathlib import Path
from typing import Any

from hopefear.api.options import check_all_taken, take
from hopefear.errors import counted, note
from hopefear.models.folder import claimed_for_model, save_model
from hopefear.models.moses_system import import_moses
from hopefear.parallel import Workers
from hopefear.text.files import FilePath, read_blocks


def import_system(config: FilePath, output: FilePath, **options: Any) -> None:
    """Convert the system that a moses.ini describes. `options` are `threads` and `progress`."""
    workers = take(Workers, options)
    check_all_taken(options)
    lines = [line for block in read_blocks(config) for line in block.lines()]
    with claimed_for_model(output):
        model = import_moses(Path(config), lines, workers)
        save_model(model, output)
    rules, features = len(model.tables.rules.scores), len(model.features)
    note(f"wrote {output}: {counted(rules, 'rule')}, {counted(features, 'feature')}")
