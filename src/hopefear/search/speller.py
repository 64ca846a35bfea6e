"""From target words to text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from hopefear.models.model import Model
from hopefear.runtime.arrays import Bytes, Int32Array, Ints, starts_of
from hopefear.runtime.kernel import as_int, inlined, kernel
from hopefear.text.protection.masking import Masked
from hopefear.text.protection.matching import masked_translation
from hopefear.text.protection.restoring import restored, shown
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Sentences, Spellings, Vocabulary

_SPACE, _LINE_FEED = b" \n"


@dataclass(frozen=True)
class Speller:
    model: Model
    extra: Vocabulary  # words that the model lacks, whose ids follow its vocabulary's
    lines: Texts  # the masked source, which guides the casing
    masked: Sequence[Masked]  # empty if the model protects nothing

    def tokens(self, outputs: Sentences) -> Texts:
        """Write the words out, with spaces between them."""
        known, extra = self.model.target_vocabulary.spellings, self.extra.spellings
        ends = np.empty(len(outputs.starts) - 1, np.int64)
        data = np.empty(_spell(outputs, known, extra, np.empty(0, np.uint8), ends), np.uint8)
        _spell(outputs, known, extra, data, ends)
        return Texts(data.tobytes(), np.append(0, ends + 1)[:-1], ends)

    def text(self, outputs: Sentences, sentences: Ints) -> Texts:
        """The outputs as raw text. `sentences` says which each translates."""
        texts = self.model.target_text.decode(self.tokens(outputs), self.lines.take(sentences))
        if not self.masked:
            return texts
        sources = map(self.masked.__getitem__, sentences.tolist())
        return Texts.of(map(partial(restored, self.model.masker), texts, sources))

    def word(self, number: int) -> str:
        known = self.model.target_vocabulary
        return known[number] if number < len(known) else self.extra[number - len(known)]

    def numbering(self, outputs: Sequence[Sequence[str]]) -> tuple["Speller", Sentences]:
        """Outputs of any tokens as words, and a speller that knows them."""
        words, extra = numbered(self.model, Texts.of(chain.from_iterable(outputs)))
        return replace(self, extra=extra), Sentences(words, starts_of(list(map(len, outputs))))

    def shown(self, tokens: list[str], sentence: int) -> list[str]:
        """A sentence's tokens, or its translation's, with their text for the masks."""
        return shown(self.model.masker, tokens, self.masked[sentence]) if self.masked else tokens

    def encoded(self, references: Texts) -> Texts:
        """A translation of each sentence, as the tokens that the model would write."""
        if self.masked:
            pairs = zip(self.masked, references)
            references = Texts.of(masked_translation(self.model.masker, *x)[0] for x in pairs)
        return self.model.target_text.encode(references, self.lines)


def numbered(model: Model, tokens: Texts) -> tuple[Int32Array, Vocabulary]:
    """Each token's number, and the extra words that take those after the model's own."""
    words = model.target_vocabulary.find(tokens)
    (outside,) = (words == UNKNOWN).nonzero()
    extra, numbers = Vocabulary.numbering(tokens.take(outside))
    words[outside] = len(model.target_vocabulary) + numbers
    return words, extra


@kernel
def _spell(outputs: Sentences, known: Spellings, extra: Spellings, data: Bytes, ends: Ints) -> int:
    """Write a line for each output, or if `data` is empty only count the bytes."""
    size, count = 0, len(known.starts) - 1
    for row in range(len(ends)):
        start = size
        for word in outputs.words[outputs.starts[row] : outputs.starts[row + 1]]:
            words, number = (known, as_int(word)) if word < count else (extra, word - count)
            size = _append(words.data[words.starts[number] : words.starts[number + 1]], data, size)
        ends[row] = max(start, size - 1)
        size = ends[row] + 1
        if len(data):
            data[ends[row]] = _LINE_FEED
    return size


@inlined
def _append(word: Bytes, data: Bytes, size: int) -> int:
    if len(data):
        for at in range(len(word)):
            data[size + at] = word[at]
        data[size + len(word)] = _SPACE
    return size + len(word) + 1
