"""A user's terms, which a translation must use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from hopefear.errors import line_error, quoted
from hopefear.files.term_files import Term
from hopefear.models.model import Model
from hopefear.search.constraints import Constraints, FixedSpan, SourceSentence
from hopefear.search.source import token_lists
from hopefear.text.preparation.casing import as_written
from hopefear.text.preparation.notation import surface
from hopefear.text.store import Texts
from hopefear.text.vocabulary import split_tokens
from hopefear.text.words import FIRST_UNSPACED

_LONGEST_ACRONYM = 4


@dataclass(frozen=True)
class Glossary:
    terms: dict[tuple[str, ...], list[str]]
    lengths: dict[str, list[int]]  # of the terms that start with a token, longest first
    by_character: bool
    acronyms: dict[str, list[str]]  # these match only in capitals

    @classmethod
    def of(cls, terms: Iterable[Term], model: Model) -> Self:
        listed = list(terms)
        encoded = (
            model.source_text.encode_source(Texts.of(term.source for term in listed)),
            model.target_text.encode_terms(Texts.of(term.target for term in listed)),
        )
        sources, targets = (token_lists(*split_tokens(side)) for side in encoded)
        if model.target_text.casing:
            targets = list(map(as_written, targets))
        found: dict[tuple[str, ...], list[str]] = {}
        acronyms: dict[str, list[str]] = {}
        lengths: dict[str, set[int]] = {}
        for term, source, target in zip(listed, sources, targets):
            is_acronym = term.source.isupper() and 1 < len(term.source) <= _LONGEST_ACRONYM
            if is_acronym and len(source) == 1:
                first = acronyms.setdefault(term.source, target)
            else:
                first = found.setdefault(tuple(source), target) if source else target
            if first != target:
                problem = f"{quoted(term.source)} has another translation above; keep one"
                raise line_error(term.file, term.line, problem)
            if source:
                lengths.setdefault(source[0], set()).add(len(source))
        ordered = {token: sorted(sizes, reverse=True) for token, sizes in lengths.items()}
        return cls(found, ordered, model.source_text.splitter.name == "char", acronyms)

    def __call__(self, sentences: Sequence[SourceSentence]) -> Iterator[Constraints]:
        return (Constraints(spans=list(self._matches(sentence))) for sentence in sentences)

    def _matches(self, sentence: SourceSentence) -> Iterator[FixedSpan]:
        """In order of priority where they overlap: leftmost, then longest."""
        tokens = sentence.tokens
        for at, token in enumerate(tokens):
            for length in self.lengths.get(token, ()):
                target = self.acronyms.get(surface(sentence.originals[at])) if length == 1 else None
                if not target and at + length <= len(tokens) and self._has_term(tokens, at, length):
                    target = self.terms[tuple(tokens[at : at + length])]
                if target is not None:
                    yield FixedSpan(at, at + length, target)

    def _has_term(self, tokens: list[str], at: int, length: int) -> bool:
        """Whether a term is here. In a model of characters, it must not cut a word."""
        if tuple(tokens[at : at + length]) not in self.terms:
            return False
        cuts = (cut for cut in (at, at + length) if 0 < cut < len(tokens))
        boundaries = (tokens[cut - 1 : cut + 1] for cut in cuts)
        return not self.by_character or not any(
            all(each.isalnum() and each < FIRST_UNSPACED for each in pair) for pair in boundaries
        )
