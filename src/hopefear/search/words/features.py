"""The features of a word's candidates. Probabilities are natural logarithms."""

import numpy as np

from hopefear.models.layout import LN_10
from hopefear.models.lm.querying import scores_of
from hopefear.models.model import Model
from hopefear.models.sparse_templates import FAMILIES
from hopefear.models.words import transducer as names
from hopefear.models.words.context import context_scores
from hopefear.models.words.graphones import Graphones
from hopefear.runtime.arrays import Floats, Int32Array, Ints, places_in_rows, starts_of
from hopefear.search.sparse_parts import (
    COLUMNS,
    ROW,
    SENTENCE,
    SPAN_END,
    SPAN_START,
    Parts,
    take_apart,
)
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Sentences


def feature_values(model: Model, paths: Sentences, starts: Ints, texts: Texts) -> Floats:
    """A row for each path, and a column for each of the model's features.

    Paths starts[w]:starts[w + 1] are of one word. `texts` has the symbols that each writes, joined.
    """
    parts = model.transducer
    assert parts is not None
    graphones, backwards, known = parts.graphones, paths.backwards(), parts.known(texts)
    symbols = paths._replace(words=graphones.chunks[paths.words]).expanded(graphones.symbols)
    changed = graphones.changes[paths.words]
    changes = np.diff(starts_of(changed)[paths.starts])
    from_the_right = context_scores(parts.context_backwards, graphones, backwards, starts)
    columns = {
        names.CONTEXT: context_scores(parts.context, graphones, paths, starts),
        names.CONTEXT_BACKWARDS: from_the_right,
        names.LENGTH: symbols.lengths,
        names.CHANGES: changes,
        names.UNCHANGED: changes == 0,
        names.SAME_END: (changes == 0) | ~np.append(False, changed)[paths.starts[1:]],
        names.KNOWN: known > 0,
        names.KNOWN_FREQUENCY: np.log(known.clip(1)),
        names.SEEN: np.zeros(len(texts)),
    }
    if parts.listed is not None:
        listed = parts.listed(texts)
        columns |= {names.LISTED: listed > 0, names.LISTED_FREQUENCY: np.log(listed.clip(1))}
    if model.sparse is not None:
        taken_apart, derivations = parts_of(graphones, paths, starts)
        columns |= zip(FAMILIES, taken_apart.sums(model.sparse_features, derivations).T)
    tokens = dict.fromkeys(names.GRAPHONE_MODELS, paths) | {names.JOINT_BACKWARDS: backwards}
    for feature in model.features:
        if feature.kind == "language model":
            scored = tokens.get(feature.name, symbols)
            columns[feature.name] = LN_10 * scores_of(model.tables.lms, feature.place, scored)
    return np.stack([columns[name] for name in model.layout.names], axis=1, dtype=np.float64)


def parts_of(graphones: Graphones, paths: Sentences, starts: Ints) -> tuple[Parts, Sentences]:
    """To sparse features, a graphone is a phrase of one letter, linked to all its symbols."""
    (found,) = np.diff(starts).nonzero()
    words = paths.select(starts[found])
    words = words._replace(words=graphones.letters[words.words])
    applied = np.zeros((len(paths.words), COLUMNS), np.int32)
    applied[:, SENTENCE] = np.arange(len(found)).repeat(np.diff(paths.starts[starts])[found])
    applied[:, ROW], applied[:, SPAN_START] = paths.words, places_in_rows(paths.starts)
    applied[:, SPAN_END] = applied[:, SPAN_START] + 1

    def sides_of(distinct: Int32Array) -> tuple[Sentences, Sentences]:
        targets = graphones.symbols.select(graphones.chunks[distinct[:, ROW]].astype(np.int64))
        return targets, targets._replace(words=places_in_rows(targets.starts).astype(np.int32))

    return take_apart(words, applied, paths.starts, sides_of, has_joins=True)
