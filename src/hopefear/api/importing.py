"""`import`: another toolkit's system as a model folder."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from hopefear.api.verb import threads_of, verb
from hopefear.errors import counted, note
from hopefear.files.clashes import check_outputs
from hopefear.files.lines import read_whole
from hopefear.files.mentions import named_by_configuration
from hopefear.lists.weight_files import load_weights
from hopefear.models.folder import claimed_for_model, model_output, save_model, unless_kept
from hopefear.models.foreign.systems import read_system
from hopefear.options.models import ImportArguments


@verb(ImportArguments)
def import_system(arguments: ImportArguments) -> None:
    """Convert the system that a moses.ini, a cdec.ini or a joshua.config describes."""
    config, output, weights = arguments.config, arguments.output, arguments.weights
    grammar = arguments.grammar
    grammars = list(map(Path, [grammar] if isinstance(grammar, str | PathLike) else grammar))
    given = None if weights is None else load_weights(weights)
    lines = read_whole(config).lines()
    named = named_by_configuration("\n".join(lines), Path(config).parent)
    inputs = [config, grammars, *(unless_kept(each, output) for each in [weights, *named])]
    check_outputs(inputs, folders=[model_output(output)])
    with claimed_for_model(output):
        workers = threads_of(arguments)
        model = read_system(Path(config), lines, grammars, given, workers)
        save_model(replace(model, scoring={"tokenize": "none"}), output, workers)
    rules, features = len(model.tables.rules.scores), len(model.features)
    note(f"wrote {output}: {counted(rules, 'rule')}, {counted(features, 'feature')}")
