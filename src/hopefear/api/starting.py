"""What `init` and `fix` mean for a tuning run, and the scale of the weights that it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from hopefear.arrays import Floats
from hopefear.errors import InputError, listed
from hopefear.nbest.names import by_label
from hopefear.nbest.pool import Pool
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
        free, held = self.start.free, self.start.held.copy()
        total = np.abs(tuned[free]).sum()
        if self.start.size(held) or not total:
            return tuned
        wanted = np.abs(self.start.weights[free]).sum() if self.given else 0
        held[free] = tuned[free] * ((wanted or 1.0) / total)
        return held


def begin(pool: Pool, source: str, totals: Floats, init: Weights | None, fix: Fix) -> Beginning:
    """`totals` are the decoder's own scores, from which a start is recovered if there is none."""
    names, spreads = pool.features.names, pool.spreads
    held = _held(fix, [*names, *(init or ())], init)
    if init is None:
        recovered = _scaled_to(pool.vector(held), recover_weights(pool, totals), spreads)
        weights = Weights(dict(zip(names, recovered.tolist())) | held)
    else:
        weights = init.updated(held)
        check_weights_fit(weights, pool.features, source)
    untuned = dict.fromkeys(weights.keys() - set(names), "not in the lists")
    untuned |= dict.fromkeys(compress(names, spreads == 0), "constant in each list")
    untuned |= dict.fromkeys([*held, *weights.frozen], "fixed")
    free = np.flatnonzero([name not in untuned for name in names])
    return Beginning(Start(pool.vector(weights), spreads, free), weights, init is not None, untuned)


def _scaled_to(held: Floats, weights: Floats, spreads: Floats) -> Floats:
    wanted, sizes = np.abs(held) * spreads, np.abs(weights) * spreads
    if not (wanted.any() and sizes.any()):
        return weights
    # A held feature that the decoder all but ignored says nothing about the scale.
    return weights * float(wanted.sum() / max(sizes[wanted > 0].sum(), 0.1 * sizes.sum()))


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
