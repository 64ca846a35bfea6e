"""A user's terms, which a translation must use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from hopefear.errors import line_error, quoted
from hopefear.files.term_files import Term
from hopefear.models.model import Model
from hopefear.search.constraints import Constraints, FixedSpan, SourceSentence, merged
from hopefear.search.tokens import Tokens, masked_lines, token_lists
from hopefear.text.preparation.casing import KEEPS_LOWER, as_written
from hopefear.text.preparation.notation import JOINER, SPACE, mask_in, surface
from hopefear.text.protection.masking import Masked, with_masks
from hopefear.text.protection.masks import BREAK
from hopefear.text.protection.restoring import shown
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
    ignores_case: bool = field(repr=False)  # checkpoints of format 1 know a glossary by its repr

    @classmethod
    def of(cls, terms: Iterable[Term], model: Model) -> Self:
        listed = list(terms)
        sources, targets = _source_terms(model, listed), _target_terms(model, listed)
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
        by_character = model.source_text.splitter.name == "char"
        return cls(found, ordered, by_character, acronyms, model.masker.is_raw)

    def __call__(self, sentences: Sequence[SourceSentence]) -> Iterator[Constraints]:
        return (Constraints(spans=list(self._matches(sentence))) for sentence in sentences)

    def obeyed_by(self, model: Model, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        """Whether each translation has the terms that its source calls for."""
        lines = Texts.of(source for source, _ in pairs)
        sentences = Tokens.of(model, lines, masked_lines(model, lines)).sentences()
        return [
            all(_unspaced(map(surface, x)) in _unspaced(translation) for x in self._terms_in(each))
            for each, (_, translation) in zip(sentences, pairs)
        ]

    def _terms_in(self, sentence: SourceSentence) -> Iterator[list[str]]:
        for span in merged(sentence, [Constraints(list(self._matches(sentence)))]).spans:
            yield [x for x in span.target if x != KEEPS_LOWER and not mask_in(x)]

    def _matches(self, sentence: SourceSentence) -> Iterator[FixedSpan]:
        """In order of priority where they overlap: leftmost, then longest."""
        tokens = _looked_up(sentence, self.ignores_case)
        for at, token in enumerate(tokens):
            for length in self.lengths.get(token, ()):
                target = self._acronym(sentence, at) if length == 1 else None
                if not target and at + length <= len(tokens) and self._has_term(tokens, at, length):
                    target = self.terms[tuple(tokens[at : at + length])]
                if target is not None and sentence.protected:
                    target = _with_masks(sentence, range(at, at + length), target)
                if target is not None:
                    yield FixedSpan(at, at + length, target)

    def _acronym(self, sentence: SourceSentence, at: int) -> list[str] | None:
        span = sentence.protected.get(at)
        word = span.text if span else surface(sentence.originals[at])
        return self.acronyms.get(word.upper() if sentence.in_capitals else word)

    def _has_term(self, tokens: list[str], at: int, length: int) -> bool:
        """Whether a term is here. In a model of characters, it must not cut a word."""
        if tuple(tokens[at : at + length]) not in self.terms:
            return False
        cuts = (cut for cut in (at, at + length) if 0 < cut < len(tokens))
        boundaries = (tokens[cut - 1 : cut + 1] for cut in cuts)
        return not self.by_character or not any(
            all(each.isalnum() and each < FIRST_UNSPACED for each in pair) for pair in boundaries
        )


def _source_terms(model: Model, terms: Sequence[Term]) -> list[list[str]]:
    lines = Texts.of(term.source for term in terms)
    sentences = Tokens.of(model, lines, masked_lines(model, lines)).sentences()
    return [_looked_up(sentence, model.masker.is_raw) for sentence in sentences]


def _target_terms(model: Model, terms: Sequence[Term]) -> list[list[str]]:
    """A span that a term shares with its translation is one token there too."""
    masker, texts = model.masker, [term.target for term in terms]
    masked = [Masked(text) for text in texts]
    for at, term in enumerate(terms if not masker.is_idle else ()):
        if kept := {span.text for span in masker.mask(term.source).spans if not span.side}:
            found = masker.mask(term.target)
            spans = [x for x in found.spans if x.text in kept and x.kind != BREAK]
            masked[at] = Masked(with_masks(found.line, spans), found.line, spans)
    encoded = model.target_text.encode_terms(Texts.of(each.text for each in masked))
    targets = token_lists(*split_tokens(encoded))
    targets = [shown(masker, tokens, each) for tokens, each in zip(targets, masked)]
    return list(map(as_written, targets)) if model.target_text.casing else targets


def _looked_up(sentence: SourceSentence, ignores_case: bool) -> list[str]:
    """The tokens, with the text of each span. Any pair of quotation marks is like another."""
    tokens = list(map(str.lower, sentence.tokens) if ignores_case else sentence.tokens)
    for at, span in sentence.protected.items():
        if not span.side and span.kind != BREAK:
            tokens[at] = span.text.lower()
    return tokens


def _with_masks(sentence: SourceSentence, places: range, target: list[str]) -> list[str] | None:
    """The term's translation with the masks at these places, in order. None if it lacks one."""
    target, done = list(target), 0
    for at in filter(sentence.protected.__contains__, places):
        span = sentence.protected[at]
        text = SPACE.join(span.text.split())
        pieces = [token.strip(JOINER) for token in target[done:]]
        if span.kind == BREAK or text not in pieces:
            return None
        done += pieces.index(text) + 1
        target[done - 1] = target[done - 1].replace(text, sentence.tokens[at])
    return target


def _unspaced(pieces: Iterable[str]) -> str:
    return "".join("".join(pieces).casefold().split())
