"""A custom metric: the mean of one number per output."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from hopefear import __version__
from hopefear.errors import InputError, quoted
from hopefear.files.decimals import to_number
from hopefear.metrics.scores import Scorer, mean_statistics
from hopefear.options.types import MetricFunction
from hopefear.runtime.arrays import Floats, Int32Array, Ints, owners_of
from hopefear.text.store import Texts

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Measured(NamedTuple):
    """Outputs under any metric, with a row of statistics for each."""

    label: str
    signature: str
    scorer: Scorer
    statistics: Int32Array

    @classmethod
    def of_values(cls, label: str, values: Floats, sign: float) -> Self:
        """Values from 0 to 1 are shown from 0 to 100."""
        scale = 100 if values.min() >= 0 and values.max() <= 1 else 1
        statistics, scorer = mean_statistics(scale * values, 0, sign)
        signature = f"{'gain' if sign > 0 else 'loss'}:{label}|scale:{scale}|hopefear:{__version__}"
        return cls(label, signature, scorer, statistics)

    @classmethod
    def by_function(
        cls, function: MetricFunction, texts: Texts, starts: Ints, references: Sequence[Texts]
    ) -> Self:
        label, results = name_of(function), results_of(function, texts, starts, references)
        values = as_numbers(results)
        if not (finite := np.isfinite(values)).all():
            row = int(finite.argmin())
            where = f"sentence {owners_of(starts)[row] + 1}, {quoted(texts[row])}"
            found = quoted(str(results[row]))
            raise InputError(f"{label} is {found} for {where}; it must be a finite number")
        return cls.of_values(label, values, 1.0)


def name_of(function: MetricFunction) -> str:
    return str(getattr(function, "__name__", "gain")).strip("<>")


def results_of(
    function: MetricFunction, texts: Texts, starts: Ints, references: Sequence[Texts]
) -> list[Any]:
    """Call it with each text and its reference, or a list if there are several sets."""
    filled = [[x for x in each if x.strip()] for each in zip(*references)]
    wanted = list(references[0]) if len(references) == 1 else filled
    return [function(text, wanted[at]) for at, text in zip(owners_of(starts).tolist(), texts)]


def as_numbers(values: Sequence[Any]) -> Floats:
    """What is no number, nor true or false, becomes NaN."""
    return np.array(list(map(_as_number, values)), np.float64)


def _as_number(value: Any) -> float | None:
    if isinstance(value, str):
        return _TRUTH.get(value.strip().lower(), to_number(value))
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None
