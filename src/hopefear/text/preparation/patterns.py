"""Where raw text is cut: by rules that know no language, or by an optional segmenter."""

from collections import Counter, defaultdict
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
_PLAIN = r"[\p{L}\p{M}]"
# What some alphabet may count as a letter. The rest join words, or belong to code.
_SIGN = r"[[\p{P}\p{S}]--[\p{Pd}\p{Ps}\p{Pe}.,·_\x22/\\|%&<>￭▁]]"
_ENDS_CLAUSES = ":;?!"  # so they are letters only between others
# A letter is inside so many distinct words, and this share of the running words.
_MANY_WORDS, _USUAL_SHARE, _UNPAIRED = 20, 0.01, 3
_ADDRESS = r"[-.~:/?#@!$&*+,;=%]"
_PLACEHOLDER = r"""
    </?[A-Za-z][-\w]*/?> | \[\w+\] | \{\{\w+\}\} | \{\w*\} | &\#?\w+;
    | (?<![0-9]) % (?:\(\w+\)|[0-9]+\$)? [-0-9.]* l? [sdifux] (?!\w)
"""
_SYMBOL = r"\.{2,} | -{2,} | \|{2,} | [!?]+ | [￭▁\U00100000-\U001000ff] | [^\x20]\p{M}*"
# A syllable is never cut between a consonant and its vowel signs or subscripts.
_SYLLABLE = rf"""
    [\p{{Katakana}}ーｰ][\p{{Katakana}}ーｰ\p{{M}}]*
    | [เ-ไເ-ໄ]? [{_UNSPACED}&&[\p{{L}}\p{{N}}]] (?:[\u17d2\u1039]\p{{L}} | [\p{{M}}ะาำະາຳ])*
"""
# The spaces of unspaced text, but for those that `notation.is_latin` implies.
_SPACE = r"(?<![A-Za-z0-9])\x20 | \x20(?![A-Za-z0-9])"


def spaced_cutter(clitics: Clitics, letters: str = "") -> Cutter:
    """Cut what stands between two spaces. `letters` are signs that the language spells with."""
    return _finder(_word(_LETTER, clitics, letters), _PLACEHOLDER, _SYMBOL)


def unspaced_cutter(whole_runs: bool) -> Cutter:
    """Cut a line into characters, or into runs for a segmenter. Foreign words stay whole."""
    native = rf"{_UNSPACED}[{_UNSPACED}\p{{M}}]*" if whole_runs else _SYLLABLE
    return _finder(native, _word(f"[{_LETTER}--{_UNSPACED}]", None), _SPACE, _PLACEHOLDER, _SYMBOL)


def usual_clitics(sample: str) -> Clitics:
    """Clitics are a closed class: theirs is the side of the apostrophe with few distinct forms."""
    pairs = _finder(rf"(?<!{_LETTER})(\p{{L}}+){_APOSTROPHE}(\p{{L}}+)")(sample.lower())
    before, after = (len({pair[side] for pair in pairs}) for side in (0, 1))
    return "before" if 2 * before < after else "after" if 2 * after < before else None


def signs_used_as_letters(sample: str, clitics: Clitics) -> str:
    """Such as Wixarika's vowel +. A sign must often be inside words that are no words without it.

    That tells it from a slash, whose neighbours are words, and from a menu's accelerator.
    """
    counts = Counter(_finder(rf"{_PLAIN}+ (?:{_SIGN}{_PLAIN}+)*")(sample.lower()))
    holders = defaultdict(list)
    for word in counts:
        for sign in () if word.isalpha() else set(_finder(_SIGN)(word)):
            holders[sign].append(word)
    often, letters = _USUAL_SHARE * counts.total(), ""
    for sign, words in sorted(holders.items()):
        if len(words) < _MANY_WORDS or sum(counts[word] for word in words) < often:
            continue
        pieces = (word.split(sign) for word in words)
        joined = sum("".join(x) in counts or all(map(counts.__contains__, x)) for x in pieces)
        if sign not in "'’":
            letters += sign * (2 * joined < len(words))
        elif not clitics:
            # Inside words it is a letter already. At their ends, quotation marks would pair up.
            ends = rf"(?<!{_PLAIN}){sign}(?={_PLAIN})", rf"(?<={_PLAIN}){sign}(?!{_PLAIN})"
            fewer, more = sorted(len(_finder(end)(sample)) for end in ends)
            letters += sign * (more >= max(often, _UNPAIRED * fewer))
    return letters


def _word(letter: str, clitics: Clitics, signs: str = "") -> str:
    inner = "".join(rf"\U{ord(sign):08x}" for sign in signs if sign in _ENDS_CLAUSES)
    within = f"[.@·|{inner}{'' if clitics else _APOSTROPHE}]"
    run = f"{letter}+"
    if anywhere := "".join(rf"\U{ord(sign):08x}" for sign in signs if sign not in _ENDS_CLAUSES):
        run = f"[{anywhere}]{{0,3}}{letter}[{letter}{anywhere}]*"
    word = rf"{run} (?: (?:{within} | (?<=\d)[,:](?=\d)) {run} )*"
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
