"""Making a second pass from the weights that describe it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hopefear.errors import InputError
from hopefear.lists.weights import Weights
from hopefear.models.model import Model
from hopefear.models.neural.stored import DIRECTIONS, check_installed
from hopefear.models.pretrained.spec import is_spec
from hopefear.runtime.parallel import Workers
from hopefear.search.second_pass.outside import Function, Pretrained
from hopefear.search.second_pass.ranking import SecondPass
from hopefear.search.second_pass.weights import (
    FUNCTIONS,
    PRETRAINED,
    of_second_pass,
    outside_names,
    starting_weights,
    with_outside,
)

if TYPE_CHECKING:
    from hopefear.models.neural.ensemble import Ensemble

_FIRST_PASS_ALONE = "--no-neural translates with the first pass alone"


def second_pass_for(
    model: Model,
    workers: Workers,
    weights: Weights | None = None,
    features: Mapping[str, Any] | None = None,
    is_tuned: bool = False,
) -> SecondPass | None:
    """That of these weights, or else of the model's, if either has one.

    If it `is_tuned` next, new `features` join it or make one, and pretrained scores are cached.
    """
    own, features = (
        (weights and of_second_pass(weights)) or of_second_pass(model.weights),
        features or {},
    )
    if own is None and not features:
        return None
    own = own or starting_weights(model)
    _check_features(features, own, is_tuned)
    functions = {name: Function(name, each) for name, each in features.items() if callable(each)}
    recorded = own.settings.get(PRETRAINED, {})
    specs = {name: each for name, each in {**recorded, **features}.items() if name not in functions}
    pretrained = {x: _pretrained(x, specs[x], recorded.get(x), workers, is_tuned) for x in specs}
    pinned = {name: str(each.scorer.spec) for name, each in pretrained.items()}
    own = with_outside(own, model, pinned, functions)
    return SecondPass(own, _ensemble(model, own), {**pretrained, **functions})


def _check_features(features: Mapping[str, Any], weights: Weights, may_be_new: bool) -> None:
    for name, each in features.items():
        if not (callable(each) or is_spec(each)):
            raise InputError(
                f"--feature {name} must score whatever a model writes, so it takes hf:MODEL or a "
                "function, as FILE.py:FUNCTION"
            )
        if not may_be_new and name not in outside_names(weights):
            raise InputError(f"the weights have no --feature {name}; add it with `tune --model`")
    for name in weights.settings.get(FUNCTIONS, ()):
        if name not in features:
            raise InputError(
                f"the second pass was tuned with the function {name}, and a model stores no code; "
                f"give it as --feature {name}=FILE.py:FUNCTION. {_FIRST_PASS_ALONE}"
            )


def _ensemble(model: Model, weights: Weights) -> "Ensemble | None":
    if not any(name in weights for name in DIRECTIONS):
        return None
    if model.networks is None:
        raise InputError(f"{weights.source} is for a model with networks. {_FIRST_PASS_ALONE}")
    check_installed(f"this model's networks need PyTorch ({_FIRST_PASS_ALONE})")
    from hopefear.models.neural.ensemble import Ensemble

    return Ensemble(model.networks)


def _pretrained(
    name: str, spec: str, tuned: str | None, workers: Workers, caches: bool
) -> Pretrained:
    from hopefear.models.pretrained.scorer import scorer_named

    scorer = scorer_named(name, spec, tuned, Workers(workers.threads), caches)
    if fields := set(scorer.fields) - {"source"}:
        raise InputError(f"feature {name}: a model's prompt has only {{source}}, not {min(fields)}")
    return Pretrained(scorer)
