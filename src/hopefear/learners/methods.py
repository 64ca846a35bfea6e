"""The learners by name."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from hopefear.errors import InputError, choose, flag, listed, warn
from hopefear.learners.auto import Auto
from hopefear.learners.learner import Learner
from hopefear.learners.maxent import MaxEnt
from hopefear.learners.mert import Mert
from hopefear.learners.mira import Mira
from hopefear.learners.perceptron import Perceptron
from hopefear.learners.pro import Pro
from hopefear.learners.risk import Risk
from hopefear.options.declaring import declared
from hopefear.options.learners import LearnerOptions

METHODS: dict[str, type[Learner]] = {
    each.learner: each for each in (Auto, Mert, Pro, Mira, Risk, Perceptron, MaxEnt)
}


def learner_settings() -> dict[str, list[str]]:
    """Each setting, with the methods that have it."""
    methods: dict[str, list[str]] = {}
    for method, kind in METHODS.items():
        for each in fields(kind):
            methods.setdefault(each.name, []).append(method)
    return methods


def learner_named(method: str, options: Mapping[str, Any]) -> Learner:
    """`options` may hold anything besides the settings of learners."""
    kind, settings = choose("method", method, METHODS), {}
    for name, methods in learner_settings().items():
        if name in options and method in methods:
            settings[name] = options[name]
        elif name in options:
            spelt = flag(name) if name in declared(LearnerOptions) else name
            warn(f"{spelt} has no effect on --method {method}; it is for {listed(methods, 9)}")
    return kind(**settings)


def check_ranks(method: str, learner: Learner) -> None:
    if not learner.abilities.ranks:
        able = [name for name, kind in METHODS.items() if kind().abilities.ranks]
        raise InputError(
            f"--method {method} learns which candidate wins a list, and not the order of a "
            f"ranking; choose from {', '.join(able)}"
        )
