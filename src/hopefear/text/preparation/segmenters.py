"""Optional dictionary segmenters, each installed by the extra of its name."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from hopefear.errors import InputError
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
        raise InputError(
            f"the tokeniser {name} needs the package {error.name}; "
            f"in the project's folder, run: pip install '.[{name}]'"
        ) from None
