"""Scores of texts under a pretrained model, whoever made the texts."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hopefear.errors import InputError, counted, missing_extra, warn
from hopefear.models.pretrained.cache import Cache, key_of
from hopefear.models.pretrained.repository import Repository
from hopefear.models.pretrained.spec import Kind, Spec
from hopefear.runtime.arrays import Floats
from hopefear.runtime.parallel import Workers

if TYPE_CHECKING:
    from hopefear.models.pretrained.networks.network import Network

# Part of every key in the cache. Raise it when the definition of a score changes.
_DEFINITION = 1
_PLACEHOLDER = re.compile(r"\{([\w. -]+)\}")
_ONLY_FOR = {
    "label": Kind.CLASSIFIER,
    "truncate": Kind.CLASSIFIER,
    "src_lang": Kind.SEQ2SEQ,
    "tgt_lang": Kind.SEQ2SEQ,
}


class PretrainedScorer:
    """The network is loaded when a score is first needed. Threads may share it, and take turns."""

    def __init__(self, spec: Spec, workers: Workers, caches: bool = True) -> None:
        if not all(map(find_spec, ("torch", "transformers", "huggingface_hub"))):
            raise missing_extra(f"hf:{spec.model} needs PyTorch and Transformers", "neural")
        self._repository = Repository.of(spec)
        self.spec, self.kind = self._repository
        for setting, kind in _ONLY_FOR.items():
            if getattr(spec, setting) != getattr(Spec, setting) and kind != self.kind:
                problem = f"{spec.model} is {self.kind.value}"
                raise InputError(f"{setting}= is for {kind.value}, and {problem}; leave it out")
        # A folder may move, and its revision says all that matters about it.
        place = "folder" if Path(spec.model).is_absolute() else re.sub(r"\W", "-", spec.model)
        self._cache = Cache(f"{place}@{self.spec.revision}") if caches else None
        self._workers, self._lock = workers, threading.RLock()
        self._network: Network | None = None

    @property
    def template(self) -> str:
        """Of the prompt, with `{name}` for each field. Empty if the texts are scored alone."""
        usual = "" if self.kind == Kind.CAUSAL else "{source}"
        return usual if self.spec.prompt is None else self.spec.prompt

    @property
    def fields(self) -> list[str]:
        return _PLACEHOLDER.findall(self.template)

    def prompt(self, values: Mapping[str, str]) -> str:
        return _PLACEHOLDER.sub(lambda found: values[found[1]], self.template)

    def load(self) -> "Network":
        with self._lock:
            if self._network is None:
                from hopefear.models.pretrained.networks.loading import load_network

                self._network = load_network(self._repository, self._workers.progress)
            return self._network

    def __call__(
        self,
        texts: Sequence[str],
        prompts: Sequence[str] | None = None,
        *,
        lenient: bool = False,
        describe: Callable[[int], str] = "text {}".format,
    ) -> Floats:
        """Score each text, given its prompt or source.

        One that is too long for the model is refused, or if `lenient` gets NaN. `describe` names
        a row in that message.
        """
        given = [None] * len(texts) if prompts is None else prompts
        numbers: dict[tuple[str | None, str], int] = {}
        pairs = zip(given, map(self.spec.recased, texts), strict=True)
        rows = np.array([numbers.setdefault(pair, len(numbers)) for pair in pairs], np.int64)
        distinct = list(numbers)
        keys = [key_of(_DEFINITION, self.spec.settings, *pair) for pair in distinct]
        known = self._cache.get(keys) if self._cache else {}
        scores = np.array([known.get(key) for key in keys], np.float64)
        if len(new := np.flatnonzero(np.isnan(scores))):
            with self._lock:
                network = self.load()
                inputs = network.encode([distinct[at] for at in new.tolist()])
                fits = np.array([network.size_of(each) <= network.limit for each in inputs])
                if not fits.all():
                    first = int(fits.argmin())
                    which = describe(int((rows == new[first]).argmax()))
                    size = network.size_of(inputs[first])
                    self._too_long(which, size, network.limit, int((~fits).sum()), lenient)
                new, inputs = new[fits], [each for each, fit in zip(inputs, fits) if fit]
                for places, values in network.scores(inputs, self._workers):
                    scores[new[places]] = values
                    if self._cache:  # batch by batch, so that an interrupted run loses nothing
                        self._cache.put(zip((keys[at] for at in new[places]), values))
        return np.asarray(scores[rows])

    def _too_long(self, which: str, size: int, limit: float, count: int, lenient: bool) -> None:
        problem = f"{which} has {size:,} tokens, and {self.spec.model} takes {limit:,}"
        if lenient:
            warn(f"{problem}; the score is missing for {counted(count, 'such text')}")
            return
        cut = ", or add `,truncate=yes` to the model's name" * (self.kind == Kind.CLASSIFIER)
        raise InputError(f"{problem}; shorten it, pass --missing worst{cut}")


def scorer_named(
    name: str, text: str, tuned_with: str | None, workers: Workers, caches: bool
) -> PretrainedScorer:
    """The model that weights were tuned with keeps its revision, and any settings left unsaid."""
    spec, tuned = Spec.parse(text), None if tuned_with is None else Spec.parse(tuned_with)
    if tuned and tuned.model == spec.model:
        spec = replace(spec if "=" in text else tuned, revision=spec.revision or tuned.revision)
    scorer = PretrainedScorer(spec, workers, caches)
    if tuned and replace(scorer.spec, model=tuned.model) != tuned:
        remedy = "give that model and its settings, or tune again"
        warn(f"feature {name} was tuned with {tuned}, but is now {scorer.spec}; {remedy}")
    return scorer
