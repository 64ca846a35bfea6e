"""What `init`, `fix` and bounds mean for a run, and the scale of the weights that it returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from hopefear.errors import InputError, choose, listed
from hopefear.files.decimals import to_number
from hopefear.learners.start import Start, recover_weights
from hopefear.lists.names import by_label
from hopefear.lists.problem import Problem
from hopefear.lists.weight_files import weights_of
from hopefear.lists.weights import Weights, check_weights_fit
from hopefear.options.tuning import BoundOptions, ByFeature
from hopefear.runtime.arrays import Floats

MAX_DENSE = 10_000
_SIGNS = dict.fromkeys(["+", "positive"], "0:") | dict.fromkeys(["-", "negative"], ":0")


@dataclass(frozen=True)
class InitialWeights:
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
        # Bounds other than 0 set a scale of their own.
        keeps_bounds = np.array_equal(self.start.clipped(held), held)
        is_out_of_bounds = not np.array_equal(self.start.clipped(tuned), tuned)
        return held if keeps_bounds or is_out_of_bounds else tuned


def initial_weights(problem: Problem, init: Weights | None, limits: BoundOptions) -> InitialWeights:
    """Without `init`, the start is recovered from the decoder's own totals."""
    pool, source = problem.pool, problem.source
    if len(pool.features.dense) > MAX_DENSE:
        raise InputError(
            f"{source} has {len(pool.features.dense):,} dense features, past the limit of "
            f"{MAX_DENSE:,}; choose some with --features, or leave zeros out of the lists"
        )
    names, spreads = pool.features.names, pool.spreads
    held = _held(limits.fix, [*names, *(init or ())], init) if limits.fix else {}
    if init is None:
        usual = problem.usual_weights
        unscaled = recover_weights(pool, problem.totals) if usual is None else usual
        recovered = _scaled_to(Weights(held).vector(names), unscaled, spreads)
        weights = Weights(dict(zip(names, recovered.tolist())) | held)
    else:
        weights = init.updated(held)
        check_weights_fit(weights, pool.features, source)
    untuned = dict.fromkeys({*init, *held}.difference(names) if init else (), "not in the lists")
    untuned |= dict.fromkeys(compress(names, spreads == 0), "constant in each list")
    untuned |= dict.fromkeys([*held, *weights.frozen], "fixed")
    free = np.flatnonzero([name not in untuned for name in names])
    start = Start(weights.vector(names), spreads, free, _bounds(limits, names))
    within = start.clipped(start.weights)
    for name in compress(names, within != start.weights):
        if name in held:
            raise InputError(f"{name} is fixed outside its bounds")
    return InitialWeights(replace(start, weights=within), weights, init is not None, untuned)


def with_limits(weights: Weights, limits: BoundOptions) -> Weights:
    """The weights with the values that `fix` gives, and within their bounds."""
    names = list(weights)
    weights = weights.updated(_held(limits.fix, names, weights) if limits.fix else {})
    if (bounds := _bounds(limits, names)) is None:
        return weights
    return weights.updated(dict(zip(names, weights.vector(names).clip(*bounds).tolist())))


def _bounds(limits: BoundOptions, names: Sequence[str]) -> Floats | None:
    if not limits.bound and not limits.sign:
        return None
    bounds = np.repeat([[-np.inf], [np.inf]], len(names), axis=1)
    groups = _groups(names)
    signs = [(label, choose("sign", str(x), _SIGNS)) for label, x in _requests(limits.sign, groups)]
    for label, span in [*_requests(limits.bound, groups), *signs]:
        parts = span.split(":") if isinstance(span, str) else span
        ends = list(parts) if isinstance(parts, Iterable) else []
        numbers = [
            far if end in ("", None) else to_number(str(end))
            for end, far in zip(ends, (-np.inf, np.inf))
        ]
        if len(ends) != 2 or None in numbers:
            raise InputError(f"--bound {label} takes LOW:HIGH, LOW: or :HIGH, not {span}")
        low, high = np.array(numbers)
        columns = list(map(names.index, groups[label]))
        bounds[:, columns] = bounds[0, columns].clip(min=low), bounds[1, columns].clip(max=high)
        if not (bounds[0] <= bounds[1]).all():
            raise InputError(f"no weight of {label} lies within its bounds")
    return bounds


def _scaled_to(held: Floats, weights: Floats, spreads: Floats) -> Floats:
    wanted, sizes = np.abs(held) * spreads, np.abs(weights) * spreads
    if not (wanted.any() and sizes.any()):
        return weights
    # A held feature that the decoder all but ignored says nothing about the scale.
    return weights * float(wanted.sum() / max(sizes[wanted > 0].sum(), 0.1 * sizes.sum()))


def _held(fix: ByFeature, names: list[str], init: Weights | None) -> dict[str, float]:
    groups = _groups(names)
    held: dict[str, float] = {}
    for label, value in _requests(fix, groups):
        columns = groups[label]
        if value is None:
            if init is None:
                raise InputError(f"--fix {label} needs a value: write {label}=1, or give --init")
            held.update(zip(columns, init.vector(columns).tolist()))
            continue
        if isinstance(value, str) and None not in map(to_number, value.split(",")):
            value = list(map(to_number, value.split(",")))
        values = list(weights_of({label: value}, "--fix").values())
        if len(values) not in (1, len(columns)):
            raise InputError(f"--fix {label} takes {len(columns)} values or 1, not {len(values)}")
        held.update(zip(columns, values * len(columns)))
    return held


def _groups(names: Sequence[str]) -> dict[str, list[str]]:
    """An option may name one column, or a label for all of its columns."""
    return {name: [name] for name in names} | by_label(dict.fromkeys(names))


def _requests(settings: ByFeature, groups: Mapping[str, list[str]]) -> list[tuple[str, Any]]:
    """Return each feature named, with its value or None."""
    if isinstance(settings, Mapping):
        requests = list(settings.items())
    else:
        requests = [
            (text, None) if text in groups or "=" not in text else text.rpartition("=")[::2]
            for text in ([settings] if isinstance(settings, str) else settings)
        ]
    for label, _ in requests:
        if label not in groups:
            raise InputError(f"{label}: no such feature among {listed(by_label(groups), 20)}")
    return requests
