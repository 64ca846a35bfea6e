"""Optional dictionary segmenters, each installed by the extra of its name."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from hopefear.errors import missing_extra
from hopefear.text.preparation.patterns import Cutter


def _chinese() -> Cutter:
    import rjieba

    cut: Cutter = rjieba.cut
    return cut


def _japanese() -> Cutter:
    import fugashi
    import unidic_lite

    # Naming the dictionary keeps another one on this machine from changing a model's words.
    folder = Path(unidic_lite.DICDIR)
    tagger = fugashi.GenericTagger(f'-Owakati -d "{folder}" -r "{folder / "mecabrc"}"')
    return lambda run: tagger.parse(run).split()


SEGMENTERS: dict[str, Callable[[], Cutter]] = {"zh": _chinese, "ja": _japanese}


@cache
def segmenter(name: str) -> Cutter:
    try:
        return SEGMENTERS[name]()
    except ImportError as error:
        raise missing_extra(f"the tokeniser {name} needs {error.name}", name) from None
