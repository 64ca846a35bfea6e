"""Which hierarchical rules to extract, and how to score them."""

from dataclasses import dataclass

from hopefear.errors import check_between

GAP = -2  # a nonterminal on the source side; on the target side they are -1 and -2, in source order
MAX_SYMBOLS, MAX_GAPS = 7, 2
MAX_SAMPLES = (1 << 16) - 1

FEATURES = ("discounted", "lexicon", "shape", "unlinked")  # beyond cdec's scores


@dataclass(frozen=True)
class GrammarSettings:
    """The defaults are cdec's."""

    # These are fixed when the corpus is indexed.
    max_span: int = 15  # words that an occurrence covers, on either side; kernels allow up to 30
    max_symbols: int = 5  # on the source side, nonterminals included
    max_gaps: int = 2
    samples: int = 300  # matches examined per source pattern; 0: all, up to MAX_SAMPLES
    loose: bool = False  # whether a source side may begin or end with unlinked words
    drop_singletons: bool = False  # rules seen once, except from one word to one word
    # These may differ between extractions. The limit changes no score of the rules that stay.
    max_translations: int | None = None  # of a source side; the most frequent stay
    features: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_between("the number of samples", self.samples, 0, MAX_SAMPLES)
