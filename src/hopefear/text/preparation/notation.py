"""How tokens record the spaces between them, so that joining them restores the text.

Where words are spaced, a joiner marks each missing space: `(￭ well ￭-￭ known ￭)`. Elsewhere each
space is a token: `你 好 ▁ Tom`. Tokens that begin with `▁` are reserved, and escaped in text.
Masks have such names too, as in `▁number1`.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hopefear.runtime.arrays import Bytes, Flags, Ints, starts_of
from hopefear.runtime.kernel import kernel
from hopefear.text.protection.masks import ANY_MASK, MASKS, WORD_MASKS
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, Sentences, Spellings

JOINER, SPACE = "￭", "▁"
_ESCAPES = {" ": SPACE, JOINER: SPACE + "joiner", SPACE: SPACE + "block"}
_ESCAPES |= {mask: SPACE + name for name, mask in MASKS.items()}
_MASKS = {_ESCAPES[mask]: mask for mask in MASKS.values()}
_UNESCAPES = {token: piece for piece, token in _ESCAPES.items()}


class Tokenised(NamedTuple):
    """Sentences over a list of spellings, so that Python sees each distinct token only once."""

    spellings: list[str]
    sentences: Sentences

    @classmethod
    def of(cls, spaced: Texts) -> "Tokenised":
        corpus = Corpus.of(spaced)
        return cls(list(corpus.vocabulary), corpus.sentences)

    def respelled(self, spellings: Iterable[str]) -> "Tokenised":
        return Tokenised(list(spellings), self.sentences)

    def per_token(self, of_spellings: Iterable[bool]) -> Flags:
        return np.fromiter(of_spellings, np.bool_, len(self.spellings))[self.sentences.words]

    def only(self, kept: Flags) -> "Tokenised":
        if kept.all():
            return self
        starts = np.flatnonzero(kept).searchsorted(self.sentences.starts)
        return Tokenised(self.spellings, Sentences(self.sentences.words[kept], starts))

    def joined(self, gaps: Flags | None = None) -> Texts:
        """Put a space between tokens; with `gaps`, only before those that it marks."""
        words, starts = self.sentences
        spellings = Texts.of(self.spellings)
        text = np.empty(np.bincount(words, minlength=len(spellings)) @ (spellings.sizes + 1), "u1")
        bounds = np.zeros(len(starts), np.int64)
        gaps = np.ones(len(words), np.bool_) if gaps is None else gaps
        packed = Spellings(spellings.array, starts_of(spellings.sizes))
        _join(packed, self.sentences, gaps, text, bounds)
        return Texts.between(text[: bounds[-1]].tobytes(), bounds)


def escaped(piece: str) -> str:
    return _ESCAPES.get(piece, piece)


def surface(token: str) -> str:
    """The piece of text that a token stands for."""
    piece = token.strip(JOINER)
    return _UNESCAPES.get(piece, piece)


def mask_in(token: str, tokenizer: str = "") -> str:
    """The mask that a token stands for, if any. In the user's own tokens, masks have no names."""
    if tokenizer == "none":
        return token if ANY_MASK.fullmatch(token) else ""
    return _MASKS.get(token.strip(JOINER), "")


def is_wordlike(character: str) -> bool:
    return character.isalnum() or character in WORD_MASKS


def with_joiners(pieces: Sequence[str]) -> list[str]:
    """Mark pieces that have no space between them. Punctuation takes the marks, sparing words."""
    tokens, after_word = list(map(escaped, pieces)), False
    for at in range(1, len(pieces)):
        after_word = after_word or any(map(is_wordlike, pieces[at - 1]))
        if after_word and not is_wordlike(pieces[at][0]):
            tokens[at] = JOINER + tokens[at]
        else:
            tokens[at - 1] += JOINER
    return tokens


def is_latin(character: str) -> bool:
    """Even in unspaced text, a space between two such characters is implied."""
    return character.isascii() and character.isalnum()


@kernel
def _join(
    spellings: Spellings, sentences: Sentences, gaps: Flags, text: Bytes, bounds: Ints
) -> None:
    words, starts = sentences
    size = 0
    for sentence in range(len(starts) - 1):
        for at in range(starts[sentence], starts[sentence + 1]):
            if gaps[at] and at > starts[sentence]:
                text[size] = 0x20
                size += 1
            for place in range(spellings.starts[words[at]], spellings.starts[words[at] + 1]):
                text[size] = spellings.data[place]
                size += 1
        bounds[sentence + 1] = size
