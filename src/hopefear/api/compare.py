"""`compare`: whether systems differ by more than test sentences and optimiser runs explain."""

from dataclasses import replace

from hopefear.api.inputs import check_row_orders, load_references, load_sets, scoring_of
from hopefear.api.verb import threads_of, verb
from hopefear.errors import InputError
from hopefear.files.fields import TEXT_FIELDS
from hopefear.lists.rankings.recognising import are_rankings
from hopefear.metrics.comparison import Comparison, compare_systems
from hopefear.metrics.metric import metric_named
from hopefear.options.scoring import CompareArguments, SignificanceOptions


@verb(CompareArguments)
def compare(arguments: CompareArguments) -> Comparison:
    """Compare each system with the first.

    `systems` holds, by name, one output in any form that `score` takes, or a list with one per
    run. Each of `metrics` is a name, or a function as for `score`. `group` may also be a
    list with a value per sentence, or a mapping from ids to values. Runs are compared
    against qrels.
    """
    if not arguments.systems:
        raise InputError("there are no systems to compare")
    asked = list(dict.fromkeys(arguments.metrics or filter(None, [arguments.metric])))
    if are_rankings(arguments, next(iter(arguments.systems.values())), asked):
        from hopefear.api.rankings import compare_runs

        return compare_runs(arguments, asked, threads_of(arguments))
    arguments.refuse(["gain"], "goes with a metric of rankings, such as ndcg@10")
    metrics = asked or ["bleu", "chrf", "ter"]
    for name in metrics:
        if isinstance(name, str):
            metric_named(name)
    check_row_orders(*arguments.systems.values(), arguments.references)
    systems = {
        name: load_sets(runs, f"the output of {name}", TEXT_FIELDS, arguments.keyed)
        for name, runs in arguments.systems.items()
    }
    sentences = len(next(iter(systems.values()))[0].texts)
    references = load_references(arguments.references, sentences, arguments.keyed)
    scorings = [replace(scoring_of(arguments), metric=each) for each in metrics]
    test, workers = arguments.part(SignificanceOptions), threads_of(arguments)
    group, lenient = arguments.group, arguments.lenient
    return compare_systems(systems, references, scorings, test, group, lenient, workers)
