"""The learners by name."""

from dataclasses import fields
from typing import Any

from hopefear.errors import choose, flag, listed, warn
from hopefear.learners.auto import Auto
from hopefear.learners.maxent import MaxEnt
from hopefear.learners.mert import Mert
from hopefear.learners.mira import Mira
from hopefear.learners.perceptron import Perceptron
from hopefear.learners.pro import Pro
from hopefear.learners.risk import Risk
from hopefear.learners.task import Learner

METHODS: dict[str, Any] = {
    "auto": Auto,
    "mert": Mert,
    "pro": Pro,
    "mira": Mira,
    "risk": Risk,
    "perceptron": Perceptron,
    "maxent": MaxEnt,
}
SETTINGS = {each.name for kind in METHODS.values() for each in fields(kind)}


def learner_named(method: str, settings: dict[str, Any]) -> Learner:
    kind = choose("method", method, METHODS)
    own = {}
    for name, value in settings.items():
        owners = [key for key, each in METHODS.items() if name in {x.name for x in fields(each)}]
        if method in owners:
            own[name] = value
        else:
            warn(f"{flag(name)} has no effect on --method {method}; it is for {listed(owners, 9)}")
    learner: Learner = kind(**own)
    return learner
