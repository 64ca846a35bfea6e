"""Translations as lines: plain, or in the layout of Moses' n-best lists."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hopefear.errors import check_between
from hopefear.lists.names import by_label
from hopefear.models.model import SPARSE_SUM
from hopefear.runtime.arrays import owners_of
from hopefear.search.translations import Translations, Wanted

MAX_NBEST = 1_000_000


@dataclass(frozen=True)
class Output:
    nbest: int | None = None  # None: just the best text
    distinct: bool = True
    alignment: bool = False
    tree: bool = False
    sparse: bool = False  # list sparse features one by one, in place of their sum

    def __post_init__(self) -> None:
        check_between("--nbest", self.nbest, 1, MAX_NBEST)

    @property
    def wanted(self) -> Wanted:
        return Wanted(
            int(self.nbest or 1), bool(self.distinct), self.alignment or self.tree, self.sparse
        )

    def lines(self, batch: Translations, first_id: int) -> str:
        columns = [list(batch.texts)]
        if self.nbest:
            ids = map(str, (first_id + owners_of(batch.starts)).tolist())
            totals = [f"{score:.8g}" for score in batch.scores.tolist()]
            columns = [list(ids), *columns, self._features(batch), totals]
        elif self.alignment and batch.sources.speller.model.target_text.splitter.name != "none":
            # Raw text does not show the tokens that links count.
            columns.append([" ".join(best.source_tokens) for (best,) in batch.objects()])
            columns.append(list(map(" ".join, batch.tokens)))
        if self.alignment:
            columns.append([" ".join([f"{i}-{j}" for i, j in x.links]) for x in batch.traces])
        if self.tree:
            columns.append([x.tree.bracketed(own) for x, own in zip(batch.traces, batch.tokens)])
        return "".join([" ||| ".join(row) + "\n" for row in zip(*columns)])

    def _features(self, batch: Translations) -> list[str]:
        names = batch.sources.speller.model.layout.names
        groups = by_label(name for name in names if name != SPARSE_SUM or not self.sparse)
        order = [names.index(name) for own in groups.values() for name in own]
        labels = (
            label.replace("%", "%%") + "=" + " %.8g" * len(own) for label, own in groups.items()
        )
        template = " ".join(labels)
        fields = [template % row for row in zip(*batch.features[:, order].T.tolist())]
        for own, (first, end) in zip(batch.sparse, pairwise(batch.starts.tolist())):
            cells = [
                f" {own.names[x]}= {n}" for x, n in zip(own.columns.tolist(), own.values.tolist())
            ]
            bounds = own.rows.searchsorted(np.arange(end - first + 1))
            for row, span in enumerate(pairwise(bounds), first):
                fields[row] += "".join(cells[slice(*span)])
        return fields
