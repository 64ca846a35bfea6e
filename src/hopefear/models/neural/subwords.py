"""From a model's tokens to the numbers that its networks read, and back.

One vocabulary serves both sides, which makes copying easy to learn. The pieces that the target has
come first, so that the output layer need not score the rest.
"""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from hopefear.models.neural.stored import Pieces
from hopefear.text.preparation.notation import SPACE, mask_in
from hopefear.text.vocabulary import Vocabulary

UNKNOWN, EDGE = 0, 1  # the latter opens a sentence, and closes it
_LONGEST_LEARNT = 200  # characters; SentencePiece refuses very long tokens


class Subwords:
    def __init__(self, pieces: Pieces) -> None:
        self.pieces, self.size = pieces, int(pieces.numbers.max(initial=EDGE)) + 1
        self._splitter, spelt = None, []
        if len(pieces.splitter):
            self._splitter = SentencePieceProcessor(model_proto=pieces.splitter.tobytes())
            spelt = self._splitter.id_to_piece(list(range(len(self._splitter))))
        self._numbers = pieces.numbers.tolist()
        self._wholes = dict(zip(pieces.wholes, self._numbers[len(spelt) :]))
        spellings = [x.replace(SPACE, " ") for x in spelt] + [f" {x} " for x in pieces.wholes]
        self._spellings = dict(zip(self._numbers, spellings)) | {UNKNOWN: "", EDGE: ""}

    def encode(self, sentences: Sequence[Sequence[str]]) -> list[list[int]]:
        """Each sentence's pieces, without its edges."""
        tokens = set(chain.from_iterable(sentences))
        found = {token: [self._wholes.get(token, UNKNOWN)] for token in tokens}
        if self._splitter is not None:
            words = [token for token in tokens if not _is_whole(token)]
            for word, pieces in zip(words, self._splitter.encode(words, num_threads=1)):
                found[word] = [self._numbers[piece] for piece in pieces]
        return [[piece for token in each for piece in found[token]] for each in sentences]

    def decode(self, pieces: Iterable[int]) -> list[str]:
        return list(filter(None, "".join(map(self._spellings.__getitem__, pieces)).split(" ")))


def learn_subwords(source: Counter[str], target: Counter[str], merges: int) -> tuple[Subwords, int]:
    """Learn from each side's tokens, which stay whole if there are no `merges`.

    Also return how many pieces the output layer needs.
    """
    counts = source + target
    words = {x: count for x, count in counts.items() if merges and not _is_whole(x)}
    wholes = Vocabulary.of(token for token in counts if token not in words)
    words = {word: count for word, count in words.items() if len(word) <= _LONGEST_LEARNT}
    proto = _byte_pair_model(words, merges) if words else b""
    size = len(wholes) + (len(SentencePieceProcessor(model_proto=proto)) if words else 0)
    # At first the pieces follow the two special ones. The splitter's first is its unknown.
    numbers = np.arange(size, dtype=np.int32) + np.int32(EDGE + 1)
    numbers[: bool(words)] = UNKNOWN
    plain = Subwords(Pieces(np.frombuffer(proto, np.uint8), wholes, numbers))
    is_written = np.arange(plain.size) <= EDGE
    is_written[plain.encode([list(target)])[0]] = True
    places = np.argsort(~is_written, kind="stable").argsort().astype(np.int32)
    return Subwords(plain.pieces._replace(numbers=places[numbers])), int(is_written.sum())


def _is_whole(token: str) -> bool:
    """Masks must not be misspelt, and SentencePiece has its own use for the sign of a space."""
    return SPACE in token or bool(mask_in(token, "none"))


def _byte_pair_model(words: dict[str, int], merges: int) -> bytes:
    written = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=(f"{word}\t{count}" for word, count in words.items()),
        input_format="tsv",
        model_writer=written,
        model_type="bpe",
        vocab_size=merges + len(set("".join(words))) + 2,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        split_by_unicode_script=False,
        bos_id=-1,
        eos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    return written.getvalue()
