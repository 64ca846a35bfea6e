"""Sentences to their best derivations, with whichever decoder the model needs."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from hopefear.arrays import Floats
from hopefear.models.layout import RawWeights
from hopefear.models.model import Model
from hopefear.search.derivations import Derivations
from hopefear.search.forest import Forest
from hopefear.search.kbest import KBest
from hopefear.search.phrase.decoder import PhraseDecoder
from hopefear.search.rule_choice import Limits
from hopefear.search.settings import Search
from hopefear.search.source import Source, Sources

_EVERY_RULE = 1 << 31
# Short sentences have few derivations within the beam, so a long list may need a wider one.
_WIDENINGS = (1.0, 1.4, 2.5, float("inf"))


@dataclass(frozen=True)
class Decoding:
    """A model with its weights and settings. Any number of threads may share it."""

    model: Model
    weights: Floats
    search: Search
    _local: threading.local = field(default_factory=threading.local, compare=False, repr=False)

    @cached_property
    def raw_weights(self) -> RawWeights:
        return self.model.layout.raw_weights(self.weights)

    @cached_property
    def _limits(self) -> Limits:
        search, longest = self.search, int(self.model.tables.rules.longest[0])
        return Limits(
            int(search.pop_limit),
            search.width * (self.model.layout.size(self.weights) or 1.0),
            int(search.table_limit) or _EVERY_RULE,
            max(min(int(search.phrase_limit), longest), 1),
            int(search.longest_jump),
            whole=False,
        )

    def best(
        self, sources: Sources, count: int = 1, distinct: bool = True
    ) -> Iterator[tuple[Forest, Derivations]]:
        """Yield each sentence's best derivations, with a forest that holds until the next."""
        longest = int(sources.positions["length"].max(initial=self._limits.phrase))
        limits = self._limits._replace(phrase=longest, whole=count > 1)
        for source in sources:
            yield self._best(source, limits, count, distinct)

    def _best(
        self, source: Source, limits: Limits, count: int, distinct: bool
    ) -> tuple[Forest, Derivations]:
        decoder, k_best = self._tools()
        for factor in _WIDENINGS:
            wider = limits if factor == 1 else limits._replace(beam=factor * limits.beam)
            forest = decoder.forest(source, self.raw_weights, wider)
            found = k_best(forest, forest.edge_scores(self.raw_weights), count, distinct)
            if len(found.raw) == count or self.search.beam is not None or not decoder.pruned:
                break
        return forest, found

    def _tools(self) -> tuple[PhraseDecoder, KBest]:
        if not hasattr(self._local, "tools"):
            self._local.tools = PhraseDecoder(self.model.tables, self.model.layout), KBest()
        tools: tuple[PhraseDecoder, KBest] = self._local.tools
        return tools
