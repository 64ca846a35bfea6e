"""What to extract, and how to score it."""

from dataclasses import dataclass

from hopefear.errors import check_between
from hopefear.lists.names import column_names
from hopefear.models.rules import MAX_PHRASE_WORDS

OMITTED, PIECE_COUNT = "Omissions0", "WordPieces0"
# The optional features, each with the name and the number of its scores.
FEATURES = {
    "counts": ("PairCount0", 3),
    "frequencies": ("PhraseCount0", 2),
    "templates": ("AlignmentTemplate0", 2),
    "lexicon": ("Lexicon0", 2),
    "unlinked": ("UnlinkedWords0", 2),
    "edges": ("UnlinkedEdges0", 2),
    "omissions": (OMITTED, 1),
    "pieces": (PIECE_COUNT, 1),
}


@dataclass(frozen=True)
class PhraseSettings:
    """The defaults give the tables that Moses makes with Kneser-Ney and msd-bidirectional-fe."""

    max_length: int = 7
    features: tuple[str, ...] = ()
    reordering: bool = True
    # Orientations are smoothed by this many occurrences of the source phrase with any target, and
    # as many of the target phrase. With none, each gets half a count.
    reordering_prior: float = 0.0
    # The limits apply after counting, so they change no score of the pairs that stay.
    max_translations: int | None = None  # of a source phrase; the most frequent stay
    max_singleton_length: int | None = None  # of the source, in a pair that occurs only once
    max_singleton_edges: int | None = None  # unlinked ones, of the four that such a pair has
    min_votes: int = 1  # the alignments that allow such a pair, unless its source is one word
    min_filler_share: float = 0.0  # of its source's count, for a pair with unlinked target words

    def __post_init__(self) -> None:
        check_between("the phrase length", self.max_length, 1, MAX_PHRASE_WORDS)

    @property
    def score_names(self) -> list[str]:
        groups = [("TranslationModel0", 4), *(FEATURES[name] for name in self.chosen_features)]
        return [name for group in groups for name in column_names(*group)]

    @property
    def chosen_features(self) -> list[str]:
        return [name for name in FEATURES if name in self.features]
