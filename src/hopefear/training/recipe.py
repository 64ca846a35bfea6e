"""What `train` builds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hopefear.errors import check_at_least, check_choice, flag
from hopefear.files.lines import FilePath, is_path
from hopefear.files.parallel_corpus import Lines
from hopefear.files.term_files import Terms
from hopefear.models.grammar.settings import FEATURES as GRAMMAR_FEATURES
from hopefear.models.grammar.settings import GrammarSettings
from hopefear.models.lm.kneser_ney import check_order
from hopefear.models.phrases.settings import FEATURES as PHRASE_FEATURES

# Beyond the features of Moses and cdec. The rest are scores of rules.
CLASS_LM, BILINGUAL_LM, UNSEEN, GUESSES = "class-lm", "bilingual-lm", "unseen", "guesses"
POOLED, SMOOTHED, LOOSE = "pooled-alignments", "smoothed-reordering", "loose"
EXTRAS = {
    "phrase": (*PHRASE_FEATURES, CLASS_LM, BILINGUAL_LM, UNSEEN, GUESSES, POOLED, SMOOTHED),
    "hiero": (*GRAMMAR_FEATURES, CLASS_LM, GUESSES, POOLED, LOOSE),
}
_PEERS = {"phrase": "moses", "hiero": "cdec"}
_USUAL_EXTRAS = {
    "phrase": (
        "counts",
        "lexicon",
        "unlinked",
        "edges",
        CLASS_LM,
        BILINGUAL_LM,
        GUESSES,
        POOLED,
        SMOOTHED,
    ),
    "hiero": (CLASS_LM, GUESSES),
}
_NOT_FOR_CHARACTERS = (CLASS_LM, GUESSES, SMOOTHED)


@dataclass(frozen=True)
class Recipe:
    model: str = "phrase"
    tokenize: str | None = None
    features: Sequence[str] | None = None  # of EXTRAS; the peer's name adds none
    order: int | None = None  # None: 5, or 10 for characters
    max_phrase_length: int | None = None  # None: 7, or 10 for characters
    max_length: int | None = None  # tokens in a sentence; None: 150, or 1,000 for characters
    classes: int = 100
    drop_singletons: bool = False
    samples: int = 300  # matches examined for each source side of a Hiero rule; 0 for all
    monolingual: Sequence[Lines] = ()
    lm: Sequence[FilePath] = ()  # ARPA files
    alignment: Lines | None = None
    dictionary: Terms | None = None
    word_groups: Sequence[tuple[Lines, Lines]] = ()
    hold_out: int | None = None  # pairs to tune on, with no development set; None: up to 1,000

    def __post_init__(self) -> None:
        check_choice("model", self.model, EXTRAS)
        if isinstance(self.features, str):
            object.__setattr__(self, "features", self.features.split(","))
        self._hold_inputs()
        for name in self.features or ():
            check_choice("feature", name, (_PEERS[self.model], "default", *EXTRAS[self.model]))
        check_order(self.order)
        for name in ("max_phrase_length", "max_length", "classes"):
            check_at_least(flag(name), getattr(self, name), 1)
        GrammarSettings(samples=self.samples)
        check_at_least("--hold-out", self.hold_out, 0)

    def _hold_inputs(self) -> None:
        """Text in memory is read more than once, and resuming compares it by its `repr`."""
        held = {name: _held(getattr(self, name)) for name in ("alignment", "dictionary")}
        for name in ("monolingual", "lm", "word_groups"):
            value = getattr(self, name)
            held[name] = [value] if is_path(value) else _held(value)
        for name, value in held.items():
            object.__setattr__(self, name, value)

    def settled(self, by_character: bool) -> "Recipe":
        usual: dict[str, Any] = {"order": 5, "max_phrase_length": 7, "max_length": 150}
        if by_character:
            usual = {"order": 10, "max_phrase_length": 10, "max_length": 1000}
        chosen = set(["default"] if self.features is None else self.features)
        if "default" in chosen:
            chosen |= {*_USUAL_EXTRAS[self.model]} - {*_NOT_FOR_CHARACTERS * by_character}
        given = {name: getattr(self, name) or value for name, value in usual.items()}
        return replace(
            self, features=[name for name in EXTRAS[self.model] if name in chosen], **given
        )

    def has(self, feature: str) -> bool:
        return feature in (self.features or ())


def _held(value: Any) -> Any:
    """The same, with a list for each iterator, array or series in it."""
    if is_path(value) or isinstance(value, Mapping) or not isinstance(value, Iterable):
        return value
    return (tuple if isinstance(value, tuple) else list)(map(_held, value))
