"""N-best lists from our own decoders, with no file in between."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from hopefear.lists.candidates import Candidates
from hopefear.lists.features import Features, stack_features
from hopefear.lists.weights import Weights
from hopefear.models.sparse_templates import FAMILIES
from hopefear.runtime.arrays import owners_of, starts_of
from hopefear.runtime.parallel import Begin, Workers, at_once
from hopefear.search.decoding import Decoding
from hopefear.search.source import Sources
from hopefear.search.translations import Translations, Wanted, first_pass, ruling_out
from hopefear.text.store import Texts
from hopefear.tuning.forest_pool import ForestPool
from hopefear.tuning.work_folder import remembered

_EDGES_KEPT = 400  # per sentence and round


@dataclass(frozen=True)
class ModelLists:
    decoding: Decoding
    shards: Sequence[Sources]
    size: int
    workers: Workers
    forests: ForestPool | None = None  # which each round's are added to
    sparse: bool = False  # list sparse features one by one, in place of their sum

    def __call__(
        self, weights: Weights, keep: Path | None = None, begin: Begin = at_once
    ) -> Candidates:
        """`keep` is a file for plain lists, so that a resumed run need not decode them again."""
        # With the beam given, lists are not widened, so each opens with what `translate` writes.
        search = replace(self.decoding.search, beam=self.decoding.search.width)
        decoding = replace(self.decoding, search=search).with_weights(weights)
        wanted = Wanted(self.size, sparse=self.sparse, edges=_EDGES_KEPT if self.forests else 0)
        parts: list[Translations] = []

        def decode() -> list[np.ndarray]:
            task = partial(_of_shard, decoding, wanted)
            parts.extend(self.workers.map(task, self.shards, "decoding", anywhere=True))
            texts = Texts.joined([part.texts for part in parts])
            tables = zip(*((np.diff(part.starts), part.features, part.scores) for part in parts))
            return [*map(np.concatenate, tables), texts.array, texts.starts, texts.ends]

        kept_in = None if self.forests or self.sparse else keep
        sizes, values, totals, data, *spans = remembered(kept_in, decode, begin)
        if self.forests:
            self.forests.add([forest for part in parts for forest in part.forests])
        layout, starts = decoding.model.layout, starts_of(sizes)
        # What a constraint rules out is no candidate, or a learner would undo it by scaling up
        # the other weights.
        rules_out = ruling_out(decoding.model, weights.frozen)
        penalties = values[:, rules_out] @ decoding.weights[rules_out]
        sentences = owners_of(starts)
        (rows,) = (penalties == penalties[starts[sentences]]).nonzero()
        features = Features.of_columns(layout.names, values.T)
        if self.sparse:
            rules_out |= np.isin(layout.names, FAMILIES)
        features = features.keeping(~rules_out)
        features = _with_sparse(features, parts) if self.sparse else features
        ids = list(map(str, range(len(sizes))))
        texts = Texts(data.tobytes(), *spans).take(rows)
        kept_features = features.take(rows)
        return Candidates("the model", ids, sentences[rows], texts, kept_features, totals[rows])


def _of_shard(decoding: Decoding, wanted: Wanted, sources: Sources) -> Translations:
    found = first_pass(decoding, sources, wanted)
    found.texts  # noqa: B018  (it is cached, and better made on this thread)
    return found


def _with_sparse(dense: Features, parts: Sequence[Translations]) -> Features:
    lists = stack_features([counts for part in parts for counts in part.sparse])
    sparse = lists.sparse._replace(columns=lists.sparse.columns + np.int32(len(dense.names)))
    return Features([*dense.names, *lists.names], dense.dense, sparse)
