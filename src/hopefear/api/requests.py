"""What `tune` and `train` ask of a learner."""

from dataclasses import replace
from typing import TYPE_CHECKING

from hopefear.api.inputs import scoring_of
from hopefear.learners.methods import learner_named
from hopefear.lists.weight_files import load_weights
from hopefear.options.tuning import BoundOptions, TuneArguments
from hopefear.runtime.kernel import expect_kernels
from hopefear.runtime.parallel import Workers
from hopefear.tuning.learning import Request
from hopefear.tuning.objectives import Objective

if TYPE_CHECKING:
    from hopefear.options.training import TrainArguments


_OF_ANY_TUNING = "metrics.ngrams", "metrics.scores", "metrics.significance", "lists.pool"
_OF_MERT = "learners.envelope", "learners.line_search"
_OF_OTHERS = "learners.online", "learners.softmax", "learners.risk"


def request_of(
    arguments: "TuneArguments | TrainArguments", method: str, workers: Workers
) -> Request:
    expect_kernels(workers.cores, *_OF_ANY_TUNING, *_OF_MERT if method == "mert" else _OF_OTHERS)
    objective = arguments.part(Objective)
    if callable(arguments.metric):
        objective = replace(objective, gain=arguments.metric)
    return Request(
        method,
        learner_named(method, arguments.given),
        None if arguments.init is None else load_weights(arguments.init),
        arguments.seed,
        scoring_of(arguments),
        objective,
        arguments.part(BoundOptions),
        workers,
        arguments.encoding,
    )
