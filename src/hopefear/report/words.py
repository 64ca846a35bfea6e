"""What `translate` prints for a model of single words."""

from collections.abc import Iterator
from math import exp

from hopefear.errors import InputError, counted, listed, warn
from hopefear.files.documents.kinds import Input
from hopefear.files.lines import blocks_of
from hopefear.options.search import TranslateOptions
from hopefear.report.lines import Listed, laid_out
from hopefear.search.translations import Translation
from hopefear.search.words.conversions import Conversion
from hopefear.search.words.translator import WordTranslator
from hopefear.text.store import Texts

# Kaldi refuses a probability of 0, and the Montreal Forced Aligner reads only plain decimals.
_DIGITS = 6


def converted_lines(
    translator: WordTranslator, text: Input, options: TranslateOptions
) -> Iterator[str]:
    """Yield the output as lines arrive."""
    converter, names = translator.converter, translator.names
    is_plain = not (options.nbest or options.alignment or options.tree)

    def printed(lines: list[str], first_id: int) -> str:
        lists = converter.convert(lines, options.nbest or 1, fills=True)
        if is_plain:
            return laid_out(best.text for (best,) in lists)
        found = [x.translation(names) for each in lists for x in each]
        scored, tokens = None, []
        if options.nbest:
            ids = (at for at, each in enumerate(lists, first_id) for _ in each)
            scored = Listed(ids, map(_features, found), [x.score for x in found])
        elif options.alignment:
            tokens = [[x.source_tokens for x in found], [x.tokens for x in found]]
        links = [x.alignment for x in found] if options.alignment else None
        trees = [(x.tree, x.tokens) for x in found] if options.tree else None
        return laid_out([x.text for x in found], scored, tokens, links, trees)

    for block in blocks_of(text.path, text.chunks, eager=True):
        lines = Texts.of_typed_lines(block.data)
        yield from translator.over_lines(printed, lines, text.name, block.first_line)


def _features(found: Translation) -> str:
    return " ".join([f"{name}= {value:.8g}" for name, value in found.features.items()])


def lexicon_lines(
    translator: WordTranslator, text: Input, options: TranslateOptions
) -> Iterator[str]:
    """Yield `word<TAB>probability<TAB>symbols` lines for each distinct word of the input."""
    if options.alignment or options.tree:
        raise InputError("a --lexicon has no place for --alignment or --tree")
    if translator.converter.decoder.orthography.source.spaced:
        raise InputError("a --lexicon lists words, but this model reads symbols between spaces")
    done: set[str] = set()
    silent: list[str] = []
    for block in blocks_of(text.path, text.chunks, eager=True):
        words = [x for x in dict.fromkeys(block.data.decode().split()) if x not in done]
        done.update(words)
        lists = translator.conversions(Texts.of(words), text.name, options.nbest or 1, True)
        silent += [word for word, found in zip(words, lists) if not found[0].text]
        yield "".join(map(_entries, words, lists))
    if silent:
        warn(
            f"the lexicon lacks {counted(len(silent), 'word')} that the model has no symbols for: "
            f"{listed(silent)}"
        )


def _entries(word: str, found: list[Conversion]) -> str:
    """The likeliest has 1, as both toolkits expect. A word of the table gets no guesses."""
    best, lines = found[0].answers, dict[str, float]()
    for each in found:
        probability = 1.0
        for answer, first in zip(each.answers, best):
            probability *= (
                answer.seen / first.seen if first.seen else exp(answer.score - first.score)
            )
        if each.rescored and not any(first.seen for first in best):
            probability = exp(each.score - found[0].score)
        if probability and each.text:
            lines[each.text] = max(probability, 10**-_DIGITS, lines.get(each.text, 0.0))
    ranked = sorted(lines.items(), key=lambda line: -line[1])
    return "".join([f"{word}\t{share:.{_DIGITS}f}\t{text}\n" for text, share in ranked])
