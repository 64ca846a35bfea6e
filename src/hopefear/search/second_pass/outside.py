"""Features of the second pass that come from outside: pretrained models, and users' functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hopefear.errors import InputError, counted, quoted
from hopefear.lists.features import MAX_MAGNITUDE
from hopefear.lists.weights import Weights
from hopefear.models.model import Model
from hopefear.models.neural.stored import DIRECTIONS, check_installed
from hopefear.models.pretrained.spec import is_spec
from hopefear.runtime.arrays import Floats, owners_of, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.search.second_pass.ranking import Rescorer, SecondPass
from hopefear.search.second_pass.weights import FUNCTIONS, PRETRAINED, with_outside

if TYPE_CHECKING:
    from hopefear.models.pretrained.scorer import PretrainedScorer

_FIRST_PASS_ALONE = "--no-neural translates with the first pass alone"


@dataclass(frozen=True)
class _Function:
    name: str
    function: Callable[[str, list[str]], Any]

    def __call__(self, sources: Sequence[str], lists: Sequence[Sequence[str]]) -> Floats:
        return np.concatenate(list(map(self._values, sources, lists)))

    def _values(self, source: str, candidates: Sequence[str]) -> Floats:
        returned = self.function(source, list(candidates))
        try:
            values = np.fromiter(returned, np.float64)
        except (TypeError, ValueError):
            values = np.empty(0)
        if len(values) != len(candidates) or not (np.abs(values) <= MAX_MAGNITUDE).all():
            raise InputError(
                f"feature {self.name} must return a finite number for each candidate, and did not "
                f"for the {counted(len(candidates), 'candidate')} of {quoted(source)}"
            )
        return values


@dataclass(frozen=True)
class _Pretrained:
    scorer: "PretrainedScorer"

    def __call__(self, sources: Sequence[str], lists: Sequence[Sequence[str]]) -> Floats:
        starts = starts_of(list(map(len, lists)))
        owners, given = owners_of(starts), [self.scorer.prompt({"source": x}) for x in sources]
        prompts = [given[at] for at in owners] if self.scorer.template else None
        texts = [text for each in lists for text in each]
        scores = self.scorer(
            texts,
            prompts,
            lenient=True,
            describe=lambda row: f"a translation of {quoted(sources[owners[row]])}",
        )
        # The feature has no say in a line that has a candidate too long for the model.
        has_all = np.logical_and.reduceat(np.isfinite(scores), starts[:-1])
        return np.where(has_all[owners], scores, 0.0)


def second_pass_of(
    model: Model, weights: Weights, given: Mapping[str, Any], workers: Workers, caches: bool
) -> SecondPass:
    """Its outside features are those that the weights name, and those `given`."""
    for name in weights.settings.get(FUNCTIONS, ()):
        if name not in given:
            raise InputError(
                f"the second pass was tuned with the function {name}, and a model stores no code; "
                f"give it as --feature {name}=FILE.py:FUNCTION. {_FIRST_PASS_ALONE}"
            )
    check_features(given)
    functions = {name: _Function(name, each) for name, each in given.items() if callable(each)}
    tuned = {x: y for x, y in weights.settings.get(PRETRAINED, {}).items() if x not in functions}
    specs = tuned | {name: each for name, each in given.items() if is_spec(each)}
    pretrained = {x: _pretrained(x, specs[x], tuned.get(x), workers, caches) for x in specs}
    pinned = {name: str(each.scorer.spec) for name, each in pretrained.items()}
    outside: dict[str, Rescorer] = {**pretrained, **functions}
    return SecondPass(
        with_outside(weights, model, pinned, functions), _ensemble(model, weights), outside
    )


def check_features(given: Mapping[str, Any]) -> None:
    for name, each in given.items():
        if not (callable(each) or is_spec(each)):
            raise InputError(
                f"--feature {name} must score whatever a model writes, so it takes hf:MODEL or a "
                "function, as FILE.py:FUNCTION"
            )


def _ensemble(model: Model, weights: Weights) -> Any:
    if not any(name in weights for name in DIRECTIONS):
        return None
    if model.networks is None:
        raise InputError(f"{weights.source} is for a model with networks. {_FIRST_PASS_ALONE}")
    check_installed(f"this model's networks need PyTorch ({_FIRST_PASS_ALONE})")
    from hopefear.models.neural.ensemble import Ensemble

    return Ensemble(model.networks)


def _pretrained(
    name: str, spec: str, tuned: str | None, workers: Workers, caches: bool
) -> _Pretrained:
    from hopefear.models.pretrained.scorer import scorer_named

    scorer = scorer_named(name, spec, tuned, Workers(workers.threads), caches)
    if fields := set(scorer.fields) - {"source"}:
        raise InputError(f"feature {name}: a model's prompt has only {{source}}, not {min(fields)}")
    return _Pretrained(scorer)
