"""A model of single words, which takes running text word by word."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

from hopefear.models.model import Model
from hopefear.runtime.arrays import split_rows, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.search.combinations import best_combinations
from hopefear.search.glossary import Glossary
from hopefear.search.translations import Translation, Wanted
from hopefear.search.translator import Translator, on_checked_shard
from hopefear.search.words.conversions import Conversion
from hopefear.search.words.decoder import Answer, Entry, WordDecoder
from hopefear.text.orthography import clean
from hopefear.text.protection.spans import joined, users_spans
from hopefear.text.store import Texts

if TYPE_CHECKING:
    from hopefear.search.second_pass.ranking import SecondPass

Result = TypeVar("Result")

_SHARD_BYTES, _SHARD_BYTES_RESCORED = 16_000, 2000
_PROTECTED = " "  # before a span, since no word begins so
_SCORE = attrgetter("score")
_SPACES = re.compile(r"(\s+)")


@dataclass(frozen=True)
class LineConverter:
    decoder: WordDecoder
    terms: dict[str, str]  # a glossary's
    patterns: list[re.Pattern[str]]  # of what is protected
    second_pass: "SecondPass | None" = None

    def convert(self, lines: Sequence[str], count: int, fills: bool) -> list[list[Conversion]]:
        """Each line's best conversions. See `WordDecoder.answers`."""
        # A whole line may be an entry, and so may a word with its punctuation, such as `etc.`.
        wholes = list(map(clean, lines))
        keys = list({*wholes, *" ".join(wholes).split()})
        entries = self.decoder.entries(keys)
        known = {*entries, *filter(self._term, keys if self.terms else ())}
        cutter = self._around_protected if self.patterns else self._pieces
        cut = [cutter(line, whole, known) for line, whole in zip(lines, wholes)]
        words = dict.fromkeys(word for pieces in cut for word in pieces[1::2])
        entries |= self.decoder.entries(list(words.keys() - keys))
        answers = self._fixed(words, entries)
        rest = [word for word in words if word not in answers]
        if self.second_pass:
            from hopefear.search.second_pass.words import WordRescorer

            rescorer = WordRescorer(self.second_pass, self.decoder)
            answers |= rescorer.answers(rest, entries, count, fills)
            return rescorer.conversions(lines, cut, answers, count)
        answers |= self.decoder.answers(rest, entries, count, fills)
        return [
            [
                Conversion(self.decoder, pieces[::2], chosen)
                for chosen in best_combinations([answers[x] for x in pieces[1::2]], count, _SCORE)
            ]
            for pieces in cut
        ]

    def _around_protected(self, line: str, whole: str, known: set[str]) -> list[str]:
        """As `_pieces`, with each protected span as a word of its own."""
        pieces, done = list[str](), 0
        for span in joined(line, users_spans(line, self.patterns)):
            before, done = line[done : span.start], span.end
            pieces += *self._pieces(before, clean(before), known), _PROTECTED + span.text
        return [*pieces, *self._pieces(line[done:], clean(line[done:]) if done else whole, known)]

    def _pieces(self, line: str, whole: str, known: set[str]) -> list[str]:
        """What lies between the line's words and, at the odd places, those words."""
        orthography = self.decoder.orthography
        if line == whole and line.isalpha():
            return ["", line, ""]
        if whole and (whole in known or orthography.phrases):
            return [line[: len(line) - len(line.lstrip())], whole, line[len(line.rstrip()) :]]
        pieces = [""]
        for at, run in enumerate(_SPACES.split(line)):
            word = run if at % 2 else clean(run)
            first, *rest = ["", word, ""] if word in known else orthography.pieces(word)
            pieces[-1] += first
            pieces += rest
        return self._with_terms(pieces) if self._longest_term > 1 else pieces

    def _with_terms(self, pieces: list[str]) -> list[str]:
        """Make one word of each term that has several: the leftmost, then the longest."""
        merged, at = pieces[:1], 1
        while at < len(pieces):
            ends = range(min(at + 2 * self._longest_term - 1, len(pieces) - 1), at + 1, -2)
            end = next((x for x in ends if self._term(clean("".join(pieces[at:x])))), at + 1)
            merged += clean("".join(pieces[at:end])), pieces[end]
            at = end + 1
        return merged

    @cached_property
    def _longest_term(self) -> int:
        return max((len(self.decoder.orthography.pieces(x)) // 2 for x in self.terms), default=0)

    def _term(self, word: str) -> str | None:
        orthography = self.decoder.orthography
        found = self.terms.get(orthography.source.fold(word))
        return self.terms.get(word) or (found and orthography.recased(found, word))

    def _fixed(self, words: Iterable[str], entries: dict[str, Entry]) -> dict[str, list[Answer]]:
        """The terms, and what is copied: protected spans, and numbers that are no entries."""
        decoder, found = self.decoder, {}
        for word in words:
            if word.startswith(_PROTECTED):
                found[word] = [decoder.fixed(word[1:], word[1:])]
            elif self.terms and (term := self._term(word)):
                found[word] = [decoder.fixed(word, decoder.orthography.target.written(term))]
            elif word.isdecimal() and word not in entries and self._copies_numbers:
                found[word] = [decoder.fixed(word, word)]
        return found

    @cached_property
    def _copies_numbers(self) -> bool:
        """Only where both sides have the same digits. In Arabizi, say, digits are letters."""
        model = self.decoder.model
        sides = model.source_vocabulary, model.target_vocabulary
        source, target = ({x for x in side if x.isdecimal()} for side in sides)
        return self.decoder.copies_unknown and source <= target


class WordTranslator(Translator):
    @cached_property
    def converter(self) -> LineConverter:
        decoding = self.decoding
        decoder = WordDecoder(self.model, decoding.weights, decoding.search.drop_unknown)
        return LineConverter(
            decoder, _terms(self.glossary), self.model.masker.patterns, self.second_pass
        )

    def over_lines(
        self, task: Callable[[list[str], int], Result], lines: Texts, name: str, first_line: int = 1
    ) -> Iterable[Result]:
        """Run a task on each shard of some lines, and on the number of its first, from 0."""

        def of_texts(shard: Texts, first: int) -> Result:
            return task(list(shard), first)

        of_shard = partial(on_checked_shard, of_texts, lines, name, first_line)
        size = _SHARD_BYTES_RESCORED if self.second_pass else _SHARD_BYTES
        shards = split_rows(starts_of(lines.sizes + 1), size)
        return self.workers.stream(of_shard, shards, "converting")

    def conversions(
        self, lines: Texts, name: str, count: int, fills: bool
    ) -> list[list[Conversion]]:
        convert = self.converter.convert
        shards = self.over_lines(lambda shard, _: convert(shard, count, fills), lines, name)
        return [each for shard in shards for each in shard]

    def _lists_of(self, lines: Texts, wanted: Wanted) -> list[list[Translation]]:
        lists, names = self.conversions(lines, "the text", wanted.derivations, True), self.names
        return [[each.translation(names) for each in found] for found in lists]


def translator_for(model: Model, workers: Workers, *more: Any, **named: Any) -> Translator:
    """Of the kind that the model needs."""
    return (WordTranslator if model.transducer else Translator)(model, workers, *more, **named)


def _terms(glossary: Glossary | None) -> dict[str, str]:
    """The model has no tokeniser of its own, so a term's tokens are its words."""
    if glossary is None:
        return {}
    phrases = {" ".join(source): target for source, target in glossary.terms.items()}
    return {clean(x): " ".join(y) for x, y in (phrases | glossary.acronyms).items()}
