"""Input lines as a model's tokens, with masks for their protected spans."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hopefear.models.model import Model
from hopefear.runtime.arrays import Flags, Ints, owners_of
from hopefear.search.constraints import SourceSentence
from hopefear.text.preparation.notation import escaped
from hopefear.text.protection.masking import Masked
from hopefear.text.protection.masks import MASKS, WORD_MASKS
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Vocabulary, split_tokens


class Tokens(NamedTuple):
    """Line n owns tokens starts[n]:starts[n + 1]."""

    lines: Texts  # with their masks
    masked: Sequence[Masked]  # empty if the model protects nothing
    tokens: Texts  # as the model looks them up
    originals: Texts  # as they were written
    starts: Ints
    is_mask: Flags
    is_mark: Flags  # a mask that stands for no word

    @classmethod
    def of(cls, model: Model, lines: Texts, masked: Sequence[Masked]) -> "Tokens":
        lines = Texts.of(each.text for each in masked) if masked else lines
        forms = model.source_text.source_and_originals(lines)
        (tokens, starts), (originals, _) = map(split_tokens, forms)
        numbers = np.full(len(tokens), UNKNOWN, np.int32)
        if any(each.spans for each in masked):
            masks = map(str if model.masker.tokenizer == "none" else escaped, MASKS.values())
            numbers = Vocabulary.of(masks).find(tokens)
        flags = numbers != UNKNOWN, numbers >= len(WORD_MASKS)
        return cls(lines, masked, tokens, originals, starts, *flags)

    def longest_between_marks(self) -> Ints:
        """The place of the longest word of each stretch that tags, pairs and breaks leave."""
        stretches = owners_of(self.starts) + self.is_mark.cumsum()
        order = np.lexsort((-self.tokens.sizes * ~self.is_mask, stretches))
        return order[np.flatnonzero(np.diff(stretches, prepend=-1))]

    def sentences(self) -> list[SourceSentence]:
        forms = token_lists(self.tokens, self.starts), token_lists(self.originals, self.starts)
        found = []
        for row, (line, tokens, originals) in enumerate(zip(self.lines, *forms)):
            masked = self.masked[row] if self.masked else Masked(line)
            is_mask = self.is_mask[self.starts[row] : self.starts[row + 1]]
            places = np.flatnonzero(is_mask).tolist() if masked.spans else []
            protected = dict(zip(places, masked.spans, strict=True))
            found.append(SourceSentence(line, tokens, originals, protected, masked.in_capitals))
        return found


def masked_lines(model: Model, lines: Texts) -> list[Masked]:
    return [] if model.masker.is_idle else list(map(model.masker.mask, lines))


def token_lists(tokens: Texts, starts: Ints) -> list[list[str]]:
    words = list(tokens)
    return [words[first:end] for first, end in pairwise(starts.tolist())]
