"""Where raw text is cut: by rules that know no language, or by an optional segmenter."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

from hopefear.errors import missing_extra

# Which side of an apostrophe is a clitic, as in `l' homme` and `Tom 's`. None: it is a letter.
Clitics = Literal["before", "after"] | None
Cutter = Callable[[str], list[str]]

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ]"
# Soft hyphens and zero-width joiners occur within words.
_LETTER = r"[\p{L}\p{N}\p{M}_\xad\u200c\u200d]"
_APOSTROPHE = "['’]"
_ADDRESS = r"[-.~:/?#@!$&*+,;=%]"
_PLACEHOLDER = r"""
    </?[A-Za-z][-\w]*/?> | \[\w+\] | \{\{\w+\}\} | \{\w*\} | &\#?\w+;
    | (?<![0-9]) % (?:\(\w+\)|[0-9]+\$)? [-0-9.]* l? [sdifux] (?!\w)
"""
_SYMBOL = r"\.{2,} | -{2,} | \|{2,} | [!?]+ | [￭▁] | [^\x20]\p{M}*"
# A syllable is never cut between a consonant and its vowel signs or subscripts.
_SYLLABLE = rf"""
    [\p{{Katakana}}ーｰ][\p{{Katakana}}ーｰ\p{{M}}]*
    | [เ-ไເ-ໄ]? [{_UNSPACED}&&[\p{{L}}\p{{N}}]] (?:[\u17d2\u1039]\p{{L}} | [\p{{M}}ะาำະາຳ])*
"""
# The spaces of unspaced text, but for those that `notation.is_latin` implies.
_SPACE = r"(?<![A-Za-z0-9])\x20 | \x20(?![A-Za-z0-9])"


def spaced_cutter(clitics: Clitics) -> Cutter:
    """Cut what stands between two spaces."""
    return _finder(_word(_LETTER, clitics), _PLACEHOLDER, _SYMBOL)


def unspaced_cutter(whole_runs: bool) -> Cutter:
    """Cut a line into characters, or into runs for a segmenter. Foreign words stay whole."""
    native = rf"{_UNSPACED}[{_UNSPACED}\p{{M}}]*" if whole_runs else _SYLLABLE
    return _finder(native, _word(f"[{_LETTER}--{_UNSPACED}]", None), _SPACE, _PLACEHOLDER, _SYMBOL)


def usual_clitics(sample: str) -> Clitics:
    """Clitics are a closed class: theirs is the side of the apostrophe with few distinct forms."""
    pairs = _finder(rf"(?<!{_LETTER})(\p{{L}}+){_APOSTROPHE}(\p{{L}}+)")(sample.lower())
    before, after = (len({pair[side] for pair in pairs}) for side in (0, 1))
    return "before" if 2 * before < after else "after" if 2 * after < before else None


def _word(letter: str, clitics: Clitics) -> str:
    within = "[.@·|]" if clitics else f"[.@·|{_APOSTROPHE}]"
    word = rf"{letter}+ (?: (?:{within} | (?<=\d)[,:](?=\d)) {letter}+ )*"
    if clitics == "before":
        word += rf"(?:{_APOSTROPHE}(?=\p{{L}}))?"
    if clitics == "after":
        word += rf"| (?<={letter}){_APOSTROPHE}{letter}+"
    return rf"(?:https?://|ftp://|www\.) (?:{_ADDRESS}*{letter})+ /? | {word}"


@cache
def _finder(*alternatives: str) -> Cutter:
    import regex

    return regex.compile("|".join(alternatives), regex.VERBOSE | regex.VERSION1).findall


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
