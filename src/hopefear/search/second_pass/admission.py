"""What a network's output must keep, to be as safe as the decoder's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from hopefear.models.model import Model
from hopefear.search.second_pass.ranking import Tokens
from hopefear.search.source import Sources
from hopefear.text.preparation.notation import JOINER, mask_in
from hopefear.text.protection.masks import MARK_MASKS
from hopefear.text.vocabulary import UNKNOWN

ByFirstToken = dict[str, set[Tokens]]

_ENCLOSING = regex.compile(r'[\p{Ps}\p{Pe}"“”«»]')


class Demands(NamedTuple):
    model: Model
    skeletons: set[Tokens]  # of the decoder's outputs, which keep every guarantee
    targets: dict[Tokens, int]  # how often each must occur

    @classmethod
    def of(cls, model: Model, outputs: Sequence[Tokens], targets: ByFirstToken) -> "Demands":
        """The decoder's `outputs` are for one passage, and `targets` for its whole line."""
        differing = outputs if masks_of(model, outputs[0]) else outputs[:1]
        skeletons = {_skeleton(model, each) for each in differing}
        here = (target for token in set(outputs[0]) for target in targets.get(token, ()))
        return cls(model, skeletons, {x: _occurrences(x, outputs[0]) for x in here})

    def are_met(self, output: Tokens) -> bool:
        # Subwords can put a joiner inside a token, where it would be printed.
        pieces = [token.strip(JOINER) for token in output]
        return (
            all(piece and JOINER not in piece for piece in pieces)
            and _skeleton(self.model, output) in self.skeletons
            and all(_occurrences(x, output) >= times for x, times in self.targets.items())
        )


def masks_of(model: Model, tokens: Tokens) -> dict[int, str]:
    """By their places."""
    masks = (mask_in(token, model.masker.tokenizer) for token in tokens)
    return {at: mask for at, mask in enumerate(masks) if mask}


def fixed_targets(sources: Sources) -> Iterator[ByFirstToken]:
    """Each line's terms, and the unknown words that may be names or codes, as they are copied."""
    positions, word = sources.positions, sources.speller.word
    is_given = (positions["fixed"] | (positions["word"] == UNKNOWN)) & (positions["length"] > 0)
    for first, end in zip(sources.starts, sources.starts[1:]):
        found: ByFirstToken = {}
        for each in positions[first + np.flatnonzero(is_given[first:end])]:
            target = tuple(map(word, sources.given[each["first"] : each["last"]].tolist()))
            may_be_name = any(x.isupper() or x.isdigit() for x in "".join(target))
            if target and (each["fixed"] or may_be_name):
                found.setdefault(target[0], set()).add(target)
        yield found


def _skeleton(model: Model, tokens: Tokens) -> Tokens:
    """Masks, brackets and quotes. Two marks with nothing between, as in an empty link, are one."""
    masks, parts = masks_of(model, tokens), list[str]()
    for at, token in enumerate(tokens):
        if masks.get(at, " ") in MARK_MASKS and masks.get(at - 1, " ") in MARK_MASKS:
            parts[-1] += masks[at]
        else:
            parts += [masks[at]] if at in masks else _ENCLOSING.findall(token)
    return tuple(parts)


def _occurrences(part: Tokens, tokens: Tokens) -> int:
    return sum(tokens[at : at + len(part)] == part for at in range(len(tokens)))
