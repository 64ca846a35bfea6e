"""Raw text to tokens and back, without regard to case."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Literal, Self

import numpy as np

from hopefear.runtime.arrays import Flags
from hopefear.text.characters import normalised
from hopefear.text.preparation.notation import (
    JOINER,
    SPACE,
    Tokenised,
    escaped,
    is_latin,
    surface,
    with_joiners,
)
from hopefear.text.preparation.patterns import (
    SEGMENTERS,
    Clitics,
    segmenter,
    signs_used_as_letters,
    spaced_cutter,
    unspaced_cutter,
    usual_clitics,
)
from hopefear.text.store import Texts
from hopefear.text.tokenizers import suited_tokenizer
from hopefear.text.vocabulary import Sentences

Form = Literal["NFC", "NFD"] | None

_SAMPLE_LINES = 10_000
# Text in an unspaced script has been segmented if it has so many runs a line, and so short.
_SEGMENTED_RUNS, _SEGMENTED_LENGTH = 3, 6
_MOST_STRAY_WORDS = 0.01  # in another Unicode form than the corpus's


@dataclass(frozen=True)
class Splitter:
    name: str = "none"  # or `spaced`, `unspaced`, `char`, or a segmenter's
    form: Form = None  # None: the corpus keeps to neither, or cannot tell them apart
    clitics: Clitics = None
    letters: str = ""  # signs that belong to words

    @classmethod
    def learn(cls, texts: Texts, tokenize: str | None) -> Self:
        if tokenize == "none":
            # The user's tokens are normalised only if all are in one Unicode form.
            return cls("none", _form_of(texts, 0))
        sample = texts.sample(_SAMPLE_LINES)
        text = "\n".join(sample)
        name = "char" if tokenize == "char" else _suited_name(sample, tokenize)
        if name in SEGMENTERS:
            segmenter(name)
        clitics = usual_clitics(text) if name == "spaced" else None
        letters = signs_used_as_letters(text, clitics) if name == "spaced" else ""
        return cls(name, _form_of(text.split(), _MOST_STRAY_WORDS), clitics, letters)

    def split(self, texts: Texts) -> Tokenised:
        texts = self.normalised(texts)
        if self.name != "spaced":
            lines = (b" ".join(line.split()).decode() for line in texts.encoded())
            pieces = _numbered(map(self._cut_line, lines))
            return pieces.respelled(map(escaped, pieces.spellings))
        words = Tokenised.of(texts)
        cut = spaced_cutter(self.clitics, self.letters)
        tokens = _numbered([x] if x.isalpha() else with_joiners(cut(x)) for x in words.spellings)
        numbers, word_starts = tokens.sentences.select(words.sentences.words.astype(np.int64))
        return Tokenised(tokens.spellings, Sentences(numbers, word_starts[words.sentences.starts]))

    def _cut_line(self, line: str) -> list[str]:
        if self.name == "char":
            return list(line)
        if self.name == "unspaced":
            return unspaced_cutter(whole_runs=False)(line)
        segment = segmenter(self.name)
        runs = unspaced_cutter(whole_runs=True)(line)
        return [word for run in runs for word in (segment(run) if _is_cjk(run) else [run])]

    def join(self, tokens: Tokenised) -> Texts:
        pieces = tokens.respelled(map(surface, tokens.spellings))
        # A copied word has the notation of its own language, so any mark may occur in any text.
        open_before = tokens.per_token(x[0] != JOINER and x != SPACE for x in tokens.spellings)
        open_after = tokens.per_token(x[-1] != JOINER and x != SPACE for x in tokens.spellings)
        if self.name != "spaced":
            words = self.name != "char"
            open_before &= pieces.per_token(words and is_latin(x[:1]) for x in pieces.spellings)
            open_after &= pieces.per_token(words and is_latin(x[-1:]) for x in pieces.spellings)
        gaps: Flags = open_before & np.roll(open_after, 1)
        return self.normalised(pieces.joined(gaps))

    def normalised(self, texts: Texts) -> Texts:
        if self.form is None or all(map(bytes.isascii, texts.pieces())):
            return texts
        # One check of the whole buffer usually settles it, unless it is far larger than the texts.
        whole = len(texts.data) < 2 * texts.sizes.sum()
        if whole and unicodedata.is_normalized(self.form, str(texts.data, errors="ignore")):
            return texts
        return Texts.of(normalised(self.form, text) for text in texts)


def _suited_name(sample: Texts, tokenize: str | None) -> str:
    """A segmenter applies only to the side that is in its script."""
    script = suited_tokenizer(sample)
    if script == "13a" or _is_segmented(sample):
        return "spaced"
    return tokenize if tokenize in ("ja", script) else "unspaced"


def _is_segmented(sample: Texts) -> bool:
    lines = [runs for line in sample if (runs := line.split())]
    lengths = [len(run) for runs in lines for run in runs]
    many = len(lengths) >= _SEGMENTED_RUNS * len(lines)
    return many and sum(lengths) <= _SEGMENTED_LENGTH * len(lengths)


def _is_cjk(piece: str) -> bool:
    return piece[0].isalpha() and unicodedata.east_asian_width(piece[0]) in "WH"


def _form_of(texts: Iterable[str], tolerance: float) -> Form:
    non_ascii = [text for text in texts if not text.isascii()]
    not_composed = sum(not unicodedata.is_normalized("NFC", text) for text in non_ascii)
    not_decomposed = sum(not unicodedata.is_normalized("NFD", text) for text in non_ascii)
    if not_composed == not_decomposed:
        return None
    if min(not_composed, not_decomposed) > tolerance * max(not_composed, not_decomposed):
        return None
    return "NFC" if not_composed < not_decomposed else "NFD"


def _numbered(rows: Iterable[list[str]]) -> Tokenised:
    numbers: dict[str, int] = defaultdict(count().__next__)
    words: list[int] = []
    starts = [0]
    for row in rows:
        words += map(numbers.__getitem__, row)
        starts.append(len(words))
    return Tokenised(list(numbers), Sentences(np.array(words, np.int32), np.array(starts)))
