"""The words to tune on. Only those that a model's table lacks say anything about its weights."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from hopefear.errors import InputError, counted, note, warn
from hopefear.files.segments import Segments
from hopefear.runtime.arrays import Ints
from hopefear.text.orthography import clean
from hopefear.text.store import Texts
from hopefear.training.holding_out import HeldOut, repeat_as_in_text
from hopefear.training.words.word_list import WordList

_WORDS_WANTED, _FEWEST_WORDS, _FOLDS = 1000, 20, 5


class Folds(NamedTuple):
    training: list[WordList]
    words: list[Segments]  # for the model of each
    references: list[Segments]  # of all those words in turn

    @property
    def first(self) -> HeldOut:
        return HeldOut(self.words[0], self.references).take(np.arange(len(self.words[0].texts)))


def folds_to_tune_on(
    words: WordList, dev: HeldOut | None, hold_out: int | None, seed: int
) -> Folds | None:
    if dev is not None and _has_new_words(dev, words):
        held = by_word(dev, words.is_running)[0]
        return Folds([words], [held.source], held.references)
    if not (parts := _drawn(words, hold_out, seed)):
        cause = "--hold-out is 0" if hold_out == 0 else "too few distinct words to hold any out"
        note(f"{cause}, so the weights are not tuned; see --dev")
        return None
    keyed = [(words.key(pair[0]), pair) for pair in words.counts]
    pairs = [pair for part in parts for key, pair in keyed if key in part]
    source, target = (Segments("the held-out words", Texts.of(side)) for side in zip(*pairs))
    held = by_word(HeldOut(source, [target]), is_running=False)[0]
    note(f"holding out {counted(held.size, 'word')} to tune on, in {counted(len(parts), 'fold')}")
    keys = list(map(words.key, held.source.texts))
    sources = [held.take(np.flatnonzero([x in part for x in keys])).source for part in parts]
    return Folds(list(map(words.without, parts)), sources, held.references)


def by_word(held: HeldOut, is_running: bool) -> tuple[HeldOut, Ints]:
    """Make a word's several answers its references. Also return the first row of each word.

    In running text, each occurrence of a word has only its own.
    """
    sources = list(map(clean, held.source.texts))
    repeats = Counter(zip(sources, *(each.texts for each in held.references)))
    if is_running or repeat_as_in_text(np.array([*repeats.values()])):
        return held, np.arange(held.size)
    firsts: dict[str, int] = {}
    answers: dict[str, dict[str, None]] = {}
    for row, (source, *texts) in enumerate(zip(sources, *(x.texts for x in held.references))):
        firsts.setdefault(source, row)
        answers.setdefault(source, {}).update(dict.fromkeys(filter(str.strip, texts)))
    lists, rows = [[*each] or [""] for each in answers.values()], np.array([*firsts.values()])
    # A repeated reference changes no error rate.
    columns = [Texts.of(x[at % len(x)] for x in lists) for at in range(max(map(len, lists)))]
    name = held.references[0].source
    return HeldOut(held.take(rows).source, [Segments(name, x) for x in columns]), rows


def _has_new_words(dev: HeldOut, words: WordList) -> bool:
    keys = set(map(words.key, dev.source.texts))
    new = len(keys.difference(words.key(source) for source, _ in words.counts))
    if not (has_enough := new >= min(_FEWEST_WORDS, len(keys) / 2)):
        warn(f"{dev.source.source} has only {counted(new, 'new word')}, and is not tuned on")
    return has_enough


def _drawn(words: WordList, asked: int | None, seed: int) -> list[set[str]]:
    """A short list is cut into several folds, so that enough of its words are tuned on."""
    singles = (x for x, _ in words.counts if " " not in x or words.orthography.phrases)
    keys = list(dict.fromkeys(map(words.key, singles)))
    keys = [keys[at] for at in np.random.default_rng(seed).permutation(len(keys)).tolist()]
    if asked is not None:
        if asked >= len(keys):
            raise InputError(f"--hold-out {asked} leaves none of the {counted(len(keys), 'word')}")
        return [set(keys[:asked])] if asked else []
    size = min(len(keys) // _FOLDS, _WORDS_WANTED)
    folds = min(_FOLDS, round(_WORDS_WANTED / size)) if size >= _FEWEST_WORDS else 0
    return [set(keys[size * fold : size * (fold + 1)]) for fold in range(folds)]
