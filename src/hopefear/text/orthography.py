"""How the two sides of a word list are written: their symbols, capitals and punctuation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from hopefear.text.characters import Form, normalised
from hopefear.text.letter_case import has_dotted_i, in_capitals, lowered, title_letter

UNCASED, LOWER, TITLE, UPPER = "uncased", "lower", "title", "upper"

# Symbols between spaces are short and few, unlike words.
_LONGEST_MEAN_SYMBOL, _MOST_SYMBOLS = 3.0, 500
# With this share of the words like `rAmaH`, capitals are letters of their own.
_MANY_INNER_CAPITALS = 0.1
_FEWEST_OF_A_CASE = 10
# A mark is a letter if this share of the words have it, and their targets mostly do not.
_OFTEN_IN_WORDS = 0.003
_MANY_PHRASES = 0.1
_HANGUL = re.compile("[가-힣]")
_APOSTROPHES = "'’"


@dataclass(frozen=True)
class Script:
    """One side's symbols."""

    spaced: bool = False  # they stand between spaces, as phones do
    decomposed: bool = False  # a syllable or an accented letter is several
    folded: bool = False  # a capital is the same symbol as its small letter
    dotted_i: bool = False  # as in Turkish, where the capital of i is İ
    form: Form = "NFC"  # of the output

    @classmethod
    def learn(cls, texts: Collection[str]) -> Self:
        text = "\n".join(texts)
        composed, decomposed = normalised("NFC", text), normalised("NFD", text)
        form: Form = "NFD" if text == decomposed != composed else "NFC"
        if _is_spaced(texts):
            return cls(spaced=True, form=form)
        halves_the_alphabet = 2 * len(set(decomposed)) <= len(set(composed))
        inner_capitals = sum(x != x.lower() and not (x.isupper() or x.istitle()) for x in texts)
        return cls(
            decomposed=halves_the_alphabet or bool(_HANGUL.search(composed)),
            folded=inner_capitals <= _MANY_INNER_CAPITALS * len(texts),
            dotted_i=has_dotted_i(composed),
            form=form,
        )

    def fold(self, word: str) -> str:
        return lowered(word, self.dotted_i) if self.folded else word

    def symbols(self, word: str) -> Sequence[str]:
        if self.spaced:
            return word.split()
        return normalised("NFD", self.fold(word)) if self.decomposed else self.fold(word)

    def joined(self, symbols: Iterable[str]) -> str:
        return (" " if self.spaced else "").join(symbols)

    def as_stored(self, target: str) -> str:
        return " ".join(target.split()) if self.spaced else clean(target)

    def written(self, text: str) -> str:
        """Phones stay as training spelt them, in whichever Unicode form."""
        return text if self.spaced or text.isascii() else normalised(self.form, text)

    def in_case(self, word: str, case: str) -> str:
        """Add capitals; any that the word has are kept."""
        if not self.folded or case not in (TITLE, UPPER):
            return word
        if case == UPPER:
            return in_capitals(word, self.dotted_i)
        first = next((at for at, x in enumerate(word) if x.isalpha()), 0)
        return (
            word[:first] + title_letter(word[first : first + 1], self.dotted_i) + word[first + 1 :]
        )


@dataclass(frozen=True)
class Orthography:
    source: Script
    target: Script
    cases: Mapping[str, str]  # a target's, by its source's, where they usually differ
    marks: str  # punctuation and symbols that the source uses as letters
    phrases: bool  # a line is one entry, whatever spaces it has

    @classmethod
    def learn(cls, pairs: Collection[tuple[str, str]]) -> Self:
        """The pairs are distinct, and have single spaces."""
        sources, targets = zip(*pairs)
        source, target = Script.learn(sources), Script.learn(targets)
        has_phrases = sum(" " in x for x in sources) > _MANY_PHRASES * len(sources)
        phrases = source.spaced or (target.spaced and has_phrases)
        return cls(source, target, _usual_cases(pairs), _letter_marks(pairs), phrases)

    @classmethod
    def restored(cls, settings: Mapping[str, Any]) -> Self:
        """Undo `dataclasses.asdict`."""
        scripts = {side: Script(**settings[side]) for side in ("source", "target")}
        return cls(**{**settings, **scripts})

    def recased(self, answer: str, word: str) -> str:
        """Give an answer the capitals that go with the word's."""
        if not self.target.folded:
            return answer
        case = case_of(word) if self.source.folded else UNCASED
        wanted = self.cases.get(case, case)
        # An unchanged `McDonald` keeps all of its capitals.
        if wanted == case and answer == self.source.fold(word):
            return word
        return self.target.in_case(answer, wanted)

    def pieces(self, text: str) -> list[str]:
        """Cut text into what lies between its words and, at the odd places, those words."""
        if text.isalpha():
            return ["", text, ""]
        pieces: list[str] = self._word.split(text)
        return pieces

    @cached_property
    def _word(self) -> Any:
        import regex

        # Old texts abbreviate with characters for private use.
        letter = rf"[\p{{L}}\p{{M}}\p{{N}}\p{{Co}}\xad\u200c\u200d{regex.escape(self.marks)}]"
        return regex.compile(rf"({letter}+(?:[{_APOSTROPHES}]{letter}+)*)")


def clean(text: str) -> str:
    """Text as it is looked up: composed, with single spaces."""
    return normalised("NFC", " ".join(text.split()))


def case_of(word: str) -> str:
    if word.islower():
        return LOWER
    cased = [x for x in word if x.islower() or x.istitle()]
    if not cased:
        return UNCASED
    # ß has no capital in most text.
    if len(cased) > 1 and all(x.isupper() or x == "ß" for x in cased):
        return UPPER
    return TITLE if cased[0].istitle() else LOWER


def _is_spaced(texts: Collection[str]) -> bool:
    if 2 * sum(" " in x for x in texts) <= len(texts):
        return False
    counts = Counter(" ".join(texts).split())
    # Diacritics, tone letters and stress digits do not make a phone a word.
    letters = sum(
        times * sum(unicodedata.category(x) in ("Ll", "Lu", "Lo") for x in symbol)
        for symbol, times in counts.items()
    )
    return len(counts) <= _MOST_SYMBOLS and letters <= _LONGEST_MEAN_SYMBOL * counts.total()


def _usual_cases(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    counts = Counter((case_of(source), case_of(target)) for source, target in pairs)
    usual: dict[str, str] = {}
    for (source, target), times in counts.most_common():
        if times >= _FEWEST_OF_A_CASE and target != UNCASED:
            usual.setdefault(source, target)
    return {source: target for source, target in usual.items() if source != target}


def _letter_marks(pairs: Collection[tuple[str, str]]) -> str:
    changed, kept = Counter[str](), Counter[str]()
    for source, target in pairs:
        if not source.isalpha() and any(map(str.isalpha, source)):
            for mark in set(source):
                if unicodedata.category(mark)[0] in "PS":
                    (kept if mark in target else changed)[mark] += 1
    fewest = max(2, _OFTEN_IN_WORDS * len(pairs))
    return "".join(sorted(x for x, times in changed.items() if times >= max(fewest, kept[x] + 1)))
