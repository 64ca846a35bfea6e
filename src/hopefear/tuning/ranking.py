"""Whether a decoder really ranks its candidates by the weights that it was given."""

import numpy as np

from hopefear.lists.candidates import Candidates
from hopefear.lists.weights import HIDDEN_BY_MOSES, Weights

# Decoders print few digits, so a lead counts only beyond these shares of the spread of the scores
# and of the first score itself.
_OF_SPREAD, _OF_SCORE = 0.02, 1e-4
_UNKNOWN_WORD_COST = 100


def misranked_share(found: Candidates, weights: Weights) -> float:
    """The share of the lists with a choice in which the weights prefer another to the first."""
    scores = found.features.scores(weights.vector(found.features.names))
    sentences = found.sentences
    firsts = np.unique(sentences, return_index=True)[1][sentences]
    leads = scores - scores[firsts]
    if penalty := _UNKNOWN_WORD_COST * weights.get(HIDDEN_BY_MOSES, 1.0):
        # Moses leaves the unknown words out of its lists, but not out of their totals.
        hidden = found.totals - scores
        leads += penalty * np.nan_to_num(np.rint((hidden - hidden[firsts]) / penalty))
    spread = np.median(np.abs(leads[leads != 0])) if leads.any() else 0.0
    is_ahead = leads > _OF_SPREAD * spread + _OF_SCORE * np.abs(scores[firsts])
    with_choice = int((np.bincount(sentences) > 1).sum())
    return len(np.unique(sentences[is_ahead])) / max(with_choice, 1)
