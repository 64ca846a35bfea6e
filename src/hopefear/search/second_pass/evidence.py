"""What the first pass can say of any sentence, even one that it cannot derive."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hopefear.models.model import Model
from hopefear.runtime.arrays import Floats, starts_of
from hopefear.search.mbr import INVERSE_TEMPERATURE, expected_bleu
from hopefear.search.second_pass.ranking import Passage, Tokens
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN


def agreement(passages: Sequence[Passage]) -> Floats:
    """Each rival's expected BLEU against the decoder's list. It grows with the passage's length."""
    texts = Texts.of(" ".join(tokens) for each in passages for tokens in each.rivals)
    scores = np.array([x.score for each in passages for x in each.rivals.values()], np.float64)
    sizes = [len(each.rivals) for each in passages]
    lengths = np.repeat([len(next(iter(each.rivals))) for each in passages], sizes)
    log_probabilities = np.nan_to_num(INVERSE_TEMPERATURE * scores, nan=-np.inf)
    return np.asarray(expected_bleu(texts, starts_of(sizes), log_probabilities) * lengths / 100)


def lost_words(model: Model, source: Sequence[str], outputs: Sequence[Tokens]) -> list[float]:
    """The cost of the words that must not vanish, and have no translation in each output."""
    costs = [0.0] * len(outputs)
    if model.word_groups is None:
        return costs
    (translations, starts), of_word = model.word_groups.translations, model.word_groups.costs
    written = [Counter(each) for each in outputs]
    for word, times in Counter(model.source_vocabulary.find(Texts.of(source)).tolist()).items():
        if word != UNKNOWN and starts[word] < starts[word + 1]:
            group = {
                model.target_vocabulary[x] for x in translations[starts[word] : starts[word + 1]]
            }
            for at, counts in enumerate(written):
                found = sum(counts[each] for each in group.intersection(counts))
                costs[at] += float(of_word[word]) * max(times - found, 0)
    return costs
