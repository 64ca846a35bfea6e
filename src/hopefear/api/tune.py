"""`tune`: from n-best lists or a decoder, and references, to weights."""

from dataclasses import replace
from pathlib import Path

from hopefear.api.inputs import load_references, read_held_out
from hopefear.api.pretrained import with_pretrained
from hopefear.api.problems import load_problem
from hopefear.api.requests import request_of
from hopefear.api.verb import verb, workers_of
from hopefear.errors import InputError
from hopefear.files.lines import is_path
from hopefear.learners.methods import learner_settings
from hopefear.lists.arrays import by_name
from hopefear.lists.pool import Pool
from hopefear.lists.problem import Problem
from hopefear.lists.rankings.recognising import are_rankings
from hopefear.lists.reading import ReaderOptions
from hopefear.lists.settings import recalled_options
from hopefear.lists.weight_files import write_weights
from hopefear.options.declaring import ClusterOptions
from hopefear.options.lists import FusionOptions
from hopefear.options.scoring import ScoringOptions
from hopefear.options.search import GlossaryOptions, SearchOptions, SecondPassOptions
from hopefear.options.tuning import DecoderOptions, LoopOptions, TuneArguments
from hopefear.runtime import storage
from hopefear.tuning.learning import Request
from hopefear.tuning.objectives import Objective
from hopefear.tuning.results import Tuning
from hopefear.tuning.run_files import RunFiles
from hopefear.tuning.with_lists import tune_lists


@verb(TuneArguments, further=learner_settings)
def tune(arguments: TuneArguments) -> Tuning:
    """Learn the weights under which the lists' best candidates score best.

    `nbest` is a path or several, which are pooled; a data frame; a list of `|||` lines or of
    dictionaries; a list of texts for each sentence; or a `Pool`, which needs nothing else. In its
    place, `model` and `source`, or `decoder`, decode in a loop. `references` are as for `score`,
    and are not needed with `gain` or `loss`.

    For a ranking, `nbest` is runs, by name or as paths, and `references` are qrels. Either is a
    path, a data frame, records, or a mapping from queries to a value for each document.
    """
    _check_combination(arguments)
    with workers_of(arguments) as workers, storage.within(arguments.memory):
        request = request_of(arguments, arguments.method, workers)
        reading = recalled_options(arguments, request.init)
        inputs = [arguments.references, request.objective.custom, arguments.group]
        inputs += [arguments.nbest, reading.features, arguments.source, arguments.glossary]
        files = RunFiles(inputs, arguments.init, arguments.output, arguments.report)
        if arguments.nbest is not None:
            files.check(request.init)
            tuning = _on_lists(arguments, request, reading)
        elif arguments.references is None and request.objective.custom is None:
            raise InputError("give references (--ref)")
        elif reading.add or (reading.features is not None and arguments.model is None):
            raise InputError("--add and --feature cannot be used here: the decoder would lack them")
        elif reading.categorical or reading.normalize or reading.missing == "min":
            raise InputError(
                "a decoder would not follow --categorical, --normalize or --missing min"
            )
        elif reading.format == "systems":
            raise InputError("--format systems goes with files, not with a decoder")
        elif arguments.model is not None:
            tuning = _with_model(arguments, Path(arguments.model), request, files)
        else:
            tuning = _with_command(arguments, request, reading, files)
        if arguments.output is not None:
            write_weights(tuning.weights, arguments.output)
        if arguments.report is not None:
            from hopefear.report.page import write_report

            write_report(tuning, arguments.report, workers)
    return tuning


def _check_combination(arguments: TuneArguments) -> None:
    if sum(x is not None for x in (arguments.nbest, arguments.model, arguments.decoder)) != 1:
        raise InputError("give one of n-best lists, --model and --decoder")
    if arguments.nbest is not None:
        of_loops = DecoderOptions, LoopOptions
        arguments.without("source").refuse(of_loops, "goes with --model or --decoder")
    else:
        arguments.refuse([FusionOptions, "min_relevance"], "goes with runs")
    if arguments.model is None:
        of_models = SearchOptions, GlossaryOptions, SecondPassOptions, ClusterOptions, "sparse"
        arguments.refuse([*of_models, *["forests"] * bool(arguments.forests)], "goes with --model")
    else:
        arguments.refuse(["timeout"], "goes with --decoder")


def _on_lists(arguments: TuneArguments, request: Request, reading: ReaderOptions) -> Tuning:
    nbest, references = arguments.nbest, arguments.references
    assert nbest is not None
    if not isinstance(nbest, Pool):
        if are_rankings(arguments, nbest, [arguments.metric], request.init):
            from hopefear.api.rankings import tune_rankings

            return tune_rankings(arguments, request, reading)
        reading = with_pretrained(reading, arguments.source, request.workers)
        return tune_lists(*load_problem(nbest, references, reading, request), request)
    is_plain = (request.scoring, request.objective) == (ScoringOptions(), Objective())
    if references is not None or not is_plain:
        raise InputError("a pool has its metric already; pass the lists to score them anew")
    if nbest.ranks:
        raise InputError("a pool of rankings lacks its runs; pass those to tune them again")
    return tune_lists(Problem.of_pool(nbest), reading, request)


def _with_model(
    arguments: TuneArguments, folder: Path, request: Request, files: RunFiles
) -> Tuning:
    # Tuning lists does not wait for the decoders to be imported.
    from hopefear.api.load import translator_of
    from hopefear.search.second_pass.loading import second_pass_for
    from hopefear.tuning.with_model import ModelFolder

    if arguments.source is None:
        raise InputError("--model needs the text to translate (--source)")
    work_dir = Path(arguments.work_dir) if arguments.work_dir else None
    target = ModelFolder(folder, in_place=arguments.output is None, work_dir=work_dir)
    target.check(files, request.init)
    held_out = read_held_out(arguments.source, arguments.references)
    with target.opened() as model:
        translator = translator_of(arguments, model, request.init, request.workers)
        second_pass = None
        if arguments.neural:
            features = None if arguments.features is None else by_name(arguments.features)
            second_pass = second_pass_for(model, request.workers, request.init, features, True)
        elif arguments.features is not None:
            raise InputError("a --feature joins the second pass, which --no-neural leaves out")
        options, sparse = arguments.part(LoopOptions), arguments.sparse is not None
        return target.tune(translator, second_pass, request, options, *held_out, sparse)


def _with_command(
    arguments: TuneArguments, request: Request, reading: ReaderOptions, files: RunFiles
) -> Tuning:
    from hopefear.tuning.command import Command
    from hopefear.tuning.loop_tuner import LoopTuner
    from hopefear.tuning.with_command import CommandTuner
    from hopefear.tuning.work_folder import WorkFolder

    if request.init is None or (arguments.work_dir or arguments.output) is None:
        raise InputError("--decoder needs weights to start from (--init), and -o or --work-dir")
    if not (arguments.source is None or is_path(arguments.source)):
        raise InputError("--decoder needs a file as its --source")
    source = None if arguments.source is None else Path(arguments.source)
    tuner = CommandTuner(
        LoopTuner(request, request.init, arguments.part(LoopOptions)),
        Command(arguments.decoder or "", source, arguments.nbest_size, arguments.timeout),
        replace(reading, ignore=request.objective.fields),
        WorkFolder(Path(arguments.work_dir or f"{arguments.output}.work")),
    )
    tuner.check(files)
    references = arguments.references
    sets = [] if references is None else load_references(references, None, arguments.keyed)
    return tuner.run(sets)
