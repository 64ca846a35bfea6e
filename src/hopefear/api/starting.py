"""What `init` and `fix` mean for a tuning run, and the scale of the weights that it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from hopefear.arrays import Floats
from hopefear.errors import InputError, listed
from hopefear.nbest.lists import NbestLists
from hopefear.nbest.names import by_label
from hopefear.nbest.readers.numbers import to_number
from hopefear.nbest.weight_files import weights_of
from hopefear.nbest.weights import Weights, check_weights_fit
from hopefear.tuners.start import Start, recover_weights

Fix = str | Iterable[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Beginning:
    start: Start
    weights: Weights  # by name, with those that the lists do not use
    given: bool  # whether the user chose them
    untuned: dict[str, str]  # why each of these weights will not change

    def rescaled(self, tuned: Floats) -> Floats:
        """Give the tuned weights the start's sum of magnitudes, or 1, unless a held one counts."""
        free, held = self.start.free, self.start.weights.copy()
        held[free] = 0
        total = np.abs(tuned[free]).sum()
        if self.start.size(held) or not total:
            return tuned
        wanted = np.abs(self.start.weights[free]).sum() if self.given else 0
        held[free] = tuned[free] * ((wanted or 1.0) / total)
        return held


def begin(lists: NbestLists, spreads: Floats, init: Weights | None, fix: Fix) -> Beginning:
    names = lists.features.names
    held = _held(fix, [*names, *(init or ())], init)
    if init is None:
        weights = Weights(dict(zip(names, _scaled_to(held, lists, spreads).tolist())) | held)
    else:
        weights = init.updated(held)
        check_weights_fit(weights, lists.features, lists.source)
    untuned = dict.fromkeys(weights.keys() - set(names), "not in the lists")
    untuned |= dict.fromkeys(compress(names, spreads == 0), "constant in each list")
    untuned |= dict.fromkeys([*held, *weights.frozen], "fixed")
    free = np.flatnonzero([name not in untuned for name in names])
    return Beginning(
        Start(weights.vector(names), spreads, free), weights, init is not None, untuned
    )


def _scaled_to(held: Mapping[str, float], lists: NbestLists, spreads: Floats) -> Floats:
    """The decoder's weights as far as they can be recovered, on the scale of the held ones."""
    weights = recover_weights(lists, spreads)
    wanted = np.abs(Weights(held).vector(lists.features.names)) * spreads
    found = (np.abs(weights) * spreads)[wanted > 0].sum()
    # A held feature that the decoder all but ignored says nothing about the scale.
    whole = (np.abs(weights) * spreads).sum()
    return weights * (wanted.sum() / max(found, 0.1 * whole)) if wanted.any() and whole else weights


def _held(fix: Fix, names: list[str], init: Weights | None) -> dict[str, float]:
    groups = {name: [name] for name in names} | by_label(dict.fromkeys(names))
    if isinstance(fix, Mapping):
        requests = list(fix.items())
    else:
        requests = [_parse_fix(each, groups) for each in ([fix] if isinstance(fix, str) else fix)]
    held: dict[str, float] = {}
    for label, value in requests:
        if label not in groups:
            raise InputError(f"--fix {label}: no such feature among {listed(by_label(names), 20)}")
        columns = groups[label]
        if value is None:
            if init is None:
                raise InputError(f"--fix {label} needs a value: write {label}=1, or give --init")
            held.update(zip(columns, init.vector(columns).tolist()))
            continue
        values = list(weights_of({label: value}, "--fix").values())
        if len(values) not in (1, len(columns)):
            raise InputError(f"--fix {label} takes {len(columns)} values or 1, not {len(values)}")
        held.update(zip(columns, values * len(columns)))
    return held


def _parse_fix(text: str, groups: Mapping[str, list[str]]) -> tuple[str, Any]:
    if text in groups or "=" not in text:
        return text, None
    label, _, value = text.rpartition("=")
    numbers = [to_number(each) for each in value.split(",")]
    return label, value if None in numbers else numbers
