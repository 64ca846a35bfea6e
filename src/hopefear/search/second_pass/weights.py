"""The second pass's features. Their weights stand in one file with the decoder's."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from hopefear.errors import InputError
from hopefear.lists.weights import Weights
from hopefear.models.model import Model
from hopefear.models.neural.stored import BACKWARD, FORWARD

DECODER, LENGTH, AGREEMENT = "Decoder0", "Length0", "Agreement0"
# A proposal that the decoder cannot score has only these. Networks like their own outputs best
# whether or not they are right, so their word must be weighed apart.
PROPOSED, PROPOSED_NETWORKS = "Proposed0", "ProposedNetworks0"
PROPOSED_LENGTH, PROPOSED_AGREEMENT = "ProposedLength0", "ProposedAgreement0"
PROPOSED_LOST = "ProposedLost0"
PRETRAINED, FUNCTIONS = "pretrained", "functions"  # settings, which name the outside features

_WITHOUT_NETWORKS = {DECODER: 1.0, LENGTH: 0.0}
_OF_WORDS = {
    DECODER: 0.5, FORWARD: 0.5, BACKWARD: 0.5, LENGTH: 0.0, PROPOSED: -1.0, PROPOSED_NETWORKS: 0.2,
}  # fmt: skip
_OF_SENTENCES = {
    DECODER: 0.6, FORWARD: 0.1, BACKWARD: 0.1, LENGTH: 0.15, AGREEMENT: 0.15,
    PROPOSED: -0.4, PROPOSED_NETWORKS: 0.03, PROPOSED_LENGTH: 0.0, PROPOSED_AGREEMENT: 0.3,
    PROPOSED_LOST: -0.5,
}  # fmt: skip
_OWN = set(_OF_SENTENCES)


def starting_weights(model: Model) -> Weights:
    if model.networks is None:
        return Weights(_WITHOUT_NETWORKS)
    return Weights(_OF_WORDS if model.transducer else _OF_SENTENCES)


def in_decoders_order(weights: Weights) -> Weights:
    """Weights for the same features under which the second pass changes nothing."""
    return weights.updated({x: {DECODER: 1.0, PROPOSED: -1.0}.get(x, 0.0) for x in weights})


def outside_names(weights: Weights) -> list[str]:
    return [*weights.settings.get(PRETRAINED, ()), *weights.settings.get(FUNCTIONS, ())]


def of_second_pass(weights: Weights) -> Weights | None:
    if DECODER not in weights:
        return None
    names = _OWN.union(outside_names(weights))
    own = {name: value for name, value in weights.items() if name in names}
    return Weights(own, weights.source, settings=weights.settings)


def of_both_passes(first: Weights, second: Weights | None) -> Weights:
    return first if second is None else replace(first.updated(second), settings=second.settings)


def with_outside(
    weights: Weights, model: Model, pretrained: Mapping[str, str], functions: Collection[str]
) -> Weights:
    """These become the outside features. A new one starts at 0."""
    for name in (*pretrained, *functions):
        if name in _OWN or name in model.layout.names:
            raise InputError(f"the model has a feature {name} already; give --feature another name")
    own = {name: value for name, value in weights.items() if name in _OWN}
    outside = {name: weights.get(name, 0.0) for name in (*pretrained, *functions)}
    settings = {PRETRAINED: dict(pretrained), FUNCTIONS: list(functions)}
    kept = {name: value for name, value in settings.items() if value}
    return Weights(own | outside, weights.source, settings=kept)


def temperature(weights: Weights) -> float:
    """On the scale of `Decoding.weight_norm`. The networks' scores are log probabilities."""
    return (
        2 * sum(abs(weights.get(name, 0.0)) for name in (FORWARD, BACKWARD)) + abs(weights[DECODER])
        or 1.0
    )
