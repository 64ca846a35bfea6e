"""Truecasing: the first word of a sentence takes the case that it usually has inside one.

Output gets its capitals back at the start of a line and after a full stop. Where the text has
none there, as in `etc. and`, a token says so.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from hopefear.runtime.arrays import Bytes, Flags, Ints, owners_of, starts_of
from hopefear.runtime.kernel import kernel
from hopefear.text.letter_case import has_dotted_i, lowered, title_letter
from hopefear.text.preparation.notation import JOINER, SPACE, Tokenised, mask_in
from hopefear.text.protection.masks import MASKS, TAG, WORD_MASKS
from hopefear.text.store import Texts
from hopefear.text.vocabulary import UNKNOWN, Sentences, Vocabulary

KEEPS_LOWER = SPACE + "lower"

_PUNCTUATION, _WORD, _FULL_STOP = range(3)
_UNCASED, _LOWER, _CAPITAL = range(3)
_CASED_AS_WORDS = WORD_MASKS + MASKS[TAG]  # a lone tag mostly stands for something
_FIRST_LETTER = re.compile(rf"[^\w%<{{{_CASED_AS_WORDS}]*(\w?)")
_ADDRESS_MARKS = frozenset("./@_|")
# The source's first letter decides, unless a fixed rule's error rate is lower by more than this.
_TRUST_IN_SOURCE = 0.02
_FEWEST_CAPITALS = 0.1  # of the lines; with fewer, the corpus is taken to be in lower case


@dataclass(frozen=True)
class InitialCase:
    """Whether a line begins with a capital."""

    capital: bool
    follows_source: bool  # wherever its first letter has a case

    @classmethod
    def learn(cls, texts: Texts, sources: Texts | None) -> Self | None:
        """Return None for a corpus that does not capitalise its lines."""
        cases = _initial_cases(texts)
        cased = cases != _UNCASED
        capitals = cases[cased] == _CAPITAL
        if capitals.sum() <= _FEWEST_CAPITALS * len(cases):
            return None
        fixed = cls(bool(capitals.mean() >= 0.5), follows_source=False)
        following = cls(fixed.capital, follows_source=True)
        if sources is not None:
            fixed_errors, following_errors = (
                np.mean(rule.capitals(len(texts), sources)[cased] != capitals)
                for rule in (fixed, following)
            )
            if following_errors <= fixed_errors + _TRUST_IN_SOURCE:
                return following
        return fixed if fixed.capital else None

    def capitals(self, lines: int, sources: Texts | None) -> Flags:
        if sources is None or not self.follows_source:
            return np.full(lines, self.capital)
        cases = _initial_cases(sources)
        return np.where(cases == _UNCASED, self.capital, cases == _CAPITAL)


@dataclass(frozen=True)
class Casing:
    initial_case: InitialCase
    dotted_i: bool  # as in Turkish, where the capital of i is İ
    usually_lower: Vocabulary
    fixes_opening: bool = False  # `initial_case` has no exceptions, so a line may not come back

    @classmethod
    def of_counts(cls, initial_case: InitialCase, shards: Iterable[Mapping[str, int]]) -> Self:
        counts: Counter[str] = Counter()
        for shard in shards:
            counts.update(shard)
        dotted_i = has_dotted_i("".join(counts))
        lower = [
            word
            for word, times in counts.items()
            if (capital := _capitalised(word, dotted_i)) != word
            and times >= max(counts[capital], 1)
        ]
        return cls(initial_case, dotted_i, Vocabulary.of(lower))

    def truecase(self, tokens: Tokenised, sources: Texts | None) -> Tokenised:
        places, initial = self._capital_places(tokens, sources)
        small = [lowered(word[0], self.dotted_i) + word[1:] for word in initial.spellings]
        usual = self.usually_lower.find(Texts.of(small)) != UNKNOWN
        true = [
            lower if known and _capitalised(lower, self.dotted_i) == word else word
            for word, lower, known in zip(initial.spellings, small, usual)
        ]
        spellings, (words, starts) = _replaced(tokens, places, initial.respelled(true))
        is_lower = initial.per_token(_capitalised(x, self.dotted_i) != x for x in initial.spellings)
        exceptions = places[is_lower]
        marked = np.insert(words, exceptions, len(spellings))
        moved = starts + exceptions.searchsorted(starts)
        tokens = Tokenised([*spellings, KEEPS_LOWER], Sentences(marked, moved))
        return _without_opening_exceptions(tokens) if self.fixes_opening else tokens

    def restore(self, tokens: Tokenised, sources: Texts | None) -> Tokenised:
        tokens = _without_opening_exceptions(tokens) if self.fixes_opening else tokens
        places, initial = self._capital_places(tokens, sources)
        capitals = initial.respelled(_capitalised(x, self.dotted_i) for x in initial.spellings)
        tokens = _replaced(tokens, places, capitals)
        return tokens.only(tokens.per_token(x != KEEPS_LOWER for x in tokens.spellings))

    def _capital_places(self, tokens: Tokenised, sources: Texts | None) -> tuple[Ints, Tokenised]:
        """Return where output has capitals, and the tokens there as one sentence."""
        lines = len(tokens.sentences.starts) - 1
        capitals = self.initial_case.capitals(lines, sources)
        places = np.flatnonzero(_sentence_initial(tokens, capitals))
        distinct, numbers = np.unique(tokens.sentences.words[places], return_inverse=True)
        spellings = [tokens.spellings[word] for word in distinct.tolist()]
        found = Sentences(numbers.astype(np.int32), np.array([0, len(places)]))
        return places, Tokenised(spellings, found)


def as_written(term: list[str]) -> list[str]:
    """Keep a full stop within a term, as in `e.g.`, from ending a sentence."""
    return [x for token in term for x in (token, *[KEEPS_LOWER] * (_role(token) == _FULL_STOP))]


def counts_inside_sentences(tokens: Tokenised) -> dict[str, int]:
    words, starts = tokens.sentences
    inside = ~_sentence_initial(tokens, np.full(len(starts) - 1, True))
    counts = np.bincount(words[inside], minlength=len(tokens.spellings))
    return dict(zip(tokens.spellings, counts.tolist()))


def _without_opening_exceptions(tokens: Tokenised) -> Tokenised:
    """The token is invisible, so where no source word causes it, tuning uses it as free filler."""
    if KEEPS_LOWER not in tokens.spellings:
        return tokens
    is_exception = tokens.per_token(x == KEEPS_LOWER for x in tokens.spellings)
    is_word = tokens.per_token(_role(x) != _PUNCTUATION for x in tokens.spellings)
    before, starts = starts_of(is_word & ~is_exception), tokens.sentences.starts
    opens_line = before[:-1] == before[starts[owners_of(starts)]]
    return tokens.only(~(is_exception & opens_line))


def _replaced(tokens: Tokenised, places: Ints, others: Tokenised) -> Tokenised:
    words = tokens.sentences.words.copy()
    words[places] = others.sentences.words + len(tokens.spellings)
    return Tokenised(tokens.spellings + others.spellings, tokens.sentences._replace(words=words))


def _capitalised(word: str, dotted_i: bool) -> str:
    """Names such as `iPhone` and addresses such as `example.org` keep their case."""
    if not word.islower() or not _ADDRESS_MARKS.isdisjoint(word):
        return word
    capital = title_letter(word[0], dotted_i)
    return capital + word[1:] if len(capital) == 1 else word


def _initial_cases(texts: Texts) -> Bytes:
    numbers, distinct = texts.distinct()
    letters = [found[1] if (found := _FIRST_LETTER.match(text)) else "" for text in distinct]
    cases = [_CAPITAL if x.istitle() else _LOWER if x.islower() else _UNCASED for x in letters]
    return np.array(cases, np.uint8)[numbers]


def _role(token: str) -> int:
    if mask := mask_in(token):
        return _WORD if mask in _CASED_AS_WORDS else _PUNCTUATION
    if token[0].isalnum() or any(map(str.isalnum, token)):
        return _WORD
    piece = token.strip(JOINER)
    return _FULL_STOP if piece == "." or piece.endswith(("!", "?")) else _PUNCTUATION


def _sentence_initial(tokens: Tokenised, lines: Flags) -> Flags:
    """Mark the first word after each full stop, and that of each of the marked `lines`."""
    roles = np.fromiter(map(_role, tokens.spellings), np.uint8, len(tokens.spellings))
    is_initial = np.zeros(len(tokens.sentences.words), np.bool_)
    _mark_initial(roles, tokens.sentences, lines, is_initial)
    return is_initial


@kernel
def _mark_initial(roles: Bytes, sentences: Sentences, lines: Flags, is_initial: Flags) -> None:
    for line in range(len(lines)):
        awaited = lines[line]
        for at in range(sentences.starts[line], sentences.starts[line + 1]):
            role = roles[sentences.words[at]]
            if role != _PUNCTUATION:
                is_initial[at] = awaited and role == _WORD
                awaited = role == _FULL_STOP
