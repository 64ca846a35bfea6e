"""What `train` builds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hopefear.errors import check_choice
from hopefear.files.lines import is_path
from hopefear.models.grammar.settings import FEATURES as GRAMMAR_FEATURES
from hopefear.models.phrases.settings import FEATURES as PHRASE_FEATURES
from hopefear.options.training import ModelOptions
from hopefear.options.types import FilePath, Lines

# Beyond the features of Moses and cdec. The rest are scores of rules.
CLASS_LM, BILINGUAL_LM, UNSEEN, GUESSES = "class-lm", "bilingual-lm", "unseen", "guesses"
POOLED, SMOOTHED, LOOSE = "pooled-alignments", "smoothed-reordering", "loose"
LOST, OMISSIONS, PIECES = "lost-words", "omissions", "pieces"
EXTRAS = {
    "phrase": (*PHRASE_FEATURES, CLASS_LM, BILINGUAL_LM, UNSEEN, GUESSES, POOLED, SMOOTHED, LOST),
    "hiero": (*GRAMMAR_FEATURES, CLASS_LM, GUESSES, POOLED, LOOSE, LOST),
}
_PEERS = {"phrase": "moses", "hiero": "cdec"}
_USUAL_EXTRAS = {
    "phrase": (
        "counts",
        "lexicon",
        "unlinked",
        "edges",
        OMISSIONS,
        CLASS_LM,
        BILINGUAL_LM,
        GUESSES,
        POOLED,
        SMOOTHED,
        LOST,
    ),
    "hiero": (CLASS_LM, GUESSES, LOST),
}
_NOT_FOR_CHARACTERS = (CLASS_LM, GUESSES, SMOOTHED, LOST, OMISSIONS)


class Recipe(ModelOptions):
    monolingual: Sequence[Lines] = ()
    lm: Sequence[FilePath] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.features or ():
            check_choice("feature", name, (_PEERS[self.model], "default", *EXTRAS[self.model]))
        # Text in memory is read more than once, and resuming compares it by its `repr`.
        for name in ("alignment", "dictionary", "monolingual", "lm", "word_group"):
            value = _in_lists(getattr(self, name))
            is_one_of_many = is_path(value) and name in ("monolingual", "lm")
            object.__setattr__(self, name, [value] if is_one_of_many else value)

    @property
    def word_groups(self) -> Sequence[Sequence[Lines]]:
        """One pair of paths stands for a list of that pair."""
        groups: Sequence[Any] = self.word_group
        return [groups] if groups and is_path(groups[0]) else groups

    def settled(self, by_character: bool, in_symbols: bool = False, signs: str = "") -> "Recipe":
        """A source `in_symbols` is letters or phones, whichever tokeniser was asked for.

        `signs` are those that the target language spells with. BLEU cuts at all but apostrophes.
        """
        usual: dict[str, Any] = {"order": 5, "max_phrase_length": 7, "max_length": 150}
        if by_character:
            usual = {"order": 10, "max_phrase_length": 10, "max_length": 1000}
        chosen = set(["default"] if self.features is None else self.features)
        if "default" in chosen:
            unsuited = _NOT_FOR_CHARACTERS if by_character else (LOST, OMISSIONS) * in_symbols
            chosen |= {*_USUAL_EXTRAS[self.model]}.difference(unsuited)
            chosen |= {PIECES} if signs.strip("'’") else set()
        given = {name: getattr(self, name) or value for name, value in usual.items()}
        in_order = [name for name in EXTRAS[self.model] if name in chosen]
        return replace(self, features=in_order, **given)

    def as_format_1(self) -> "Recipe":
        """Without the features that its checkpoints have no weights for."""
        later = LOST, OMISSIONS, PIECES
        features = [name for name in self.features or () if name not in later]
        return replace(self, features=features, prune=False)

    def has(self, feature: str) -> bool:
        return feature in (self.features or ())


def _in_lists(value: Any) -> Any:
    """The same, with a list for each iterator, array or series in it."""
    if is_path(value) or isinstance(value, Mapping) or not isinstance(value, Iterable):
        return value
    return (tuple if isinstance(value, tuple) else list)(map(_in_lists, value))
