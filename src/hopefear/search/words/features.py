"""The features of a word's candidates. Probabilities are natural logarithms."""

from typing import NamedTuple

import numpy as np

from hopefear.models.layout import LN_10
from hopefear.models.lm.querying import scores_of
from hopefear.models.model import Model
from hopefear.models.words import transducer as names
from hopefear.models.words.context import context_scores
from hopefear.runtime.arrays import Floats
from hopefear.search.words.paths import Paths
from hopefear.text.store import Texts


class WordCandidates(NamedTuple):
    paths: Paths
    sources: Texts  # for each path, its word's letters joined
    targets: Texts  # and the symbols that it writes, joined


def feature_values(model: Model, candidates: WordCandidates) -> Floats:
    """A row for each path, and a column for each of the model's features."""
    parts, (paths, starts, _), targets = model.transducer, candidates.paths, candidates.targets
    assert parts is not None
    graphones, backwards = parts.graphones, paths.backwards()
    symbols = paths._replace(words=graphones.chunks[paths.words]).expanded(graphones.symbols)
    columns = {
        names.CONTEXT: context_scores(parts.context, graphones, paths, starts),
        names.CONTEXT_BACKWARDS: context_scores(
            parts.context_backwards, graphones, backwards, starts
        ),
        names.LENGTH: symbols.lengths,
        names.UNCHANGED: targets.hashes() == candidates.sources.hashes(),
        names.KNOWN: parts.known(targets) > 0,
        names.SEEN: np.zeros(len(targets)),
    }
    if parts.listed is not None:
        counts = parts.listed(targets)
        columns |= {names.LISTED: counts > 0, names.FREQUENCY: np.log(counts.clip(1))}
    tokens = dict.fromkeys(names.GRAPHONE_MODELS, paths) | {names.JOINT_BACKWARDS: backwards}
    for feature in model.features:
        if feature.kind == "language model":
            scored = tokens.get(feature.name, symbols)
            columns[feature.name] = LN_10 * scores_of(model.tables.lms, feature.place, scored)
    return np.stack([columns[name] for name in model.layout.names], axis=1, dtype=np.float64)
