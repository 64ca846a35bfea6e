"""Translations as lines: plain, or in the layout of Moses' n-best lists."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from hopefear.errors import InputError
from hopefear.files.documents.kinds import Input
from hopefear.files.lines import blocks_of
from hopefear.lists.names import by_label
from hopefear.models.sparse_templates import FAMILIES
from hopefear.options.search import TranslateOptions
from hopefear.report.lines import Listed, laid_out
from hopefear.report.words import converted_lines, lexicon_lines
from hopefear.runtime.arrays import owners_of
from hopefear.search.translations import Translations, Wanted
from hopefear.search.translator import Translator
from hopefear.search.words.translator import WordTranslator
from hopefear.text.store import Texts


def translated_lines(
    translator: Translator, text: Input, options: TranslateOptions, sparse: bool
) -> Iterator[str]:
    """Yield the output as lines arrive. `sparse` lists such features, in place of their sum."""
    if isinstance(translator, WordTranslator):
        yield from (lexicon_lines if options.lexicon else converted_lines)(
            translator, text, options
        )
        return
    if options.lexicon:
        raise InputError(
            "--lexicon needs a model that was trained on a word list with --tokenize char"
        )
    wanted = Wanted(options.nbest or 1, options.distinct, options.alignment or options.tree, sparse)
    wanted = wanted._replace(is_list=options.nbest is not None)
    task = partial(_lines, options=options, sparse=sparse)
    for block in blocks_of(text.path, text.chunks, eager=True):
        lines = Texts.of_typed_lines(block.data)
        yield from translator.batches(task, wanted, lines, text.name, block.first_line)


def _lines(batch: Translations, first_id: int, options: TranslateOptions, sparse: bool) -> str:
    listed, tokens = None, []
    if options.nbest:
        ids = first_id + batch.sources.lines[owners_of(batch.starts)]
        listed = Listed(ids.tolist(), _features(batch, sparse), batch.scores.tolist())
    elif options.alignment and batch.sources.speller.model.target_text.splitter.name != "none":
        tokens = [[best.source_tokens for (best,) in batch.objects()], batch.tokens]
    links = [x.links for x in batch.traces] if options.alignment else None
    trees = zip([x.tree for x in batch.traces], batch.tokens) if options.tree else None
    return laid_out(batch.texts, listed, tokens, links, trees)


def _features(batch: Translations, sparse: bool) -> list[str]:
    names = batch.names
    groups = by_label(name for name in names if name not in FAMILIES or not sparse)
    order = [names.index(name) for group in groups.values() for name in group]
    labels = (x.replace("%", "%%") + "=" + " %.8g" * len(group) for x, group in groups.items())
    template = " ".join(labels)
    fields = [template % row for row in zip(*batch.features[:, order].T.tolist())]
    for counts, first in zip(batch.sparse, batch.starts.tolist()):
        starts, columns, values = (each.tolist() for each in counts.sparse)
        cells = [f" {counts.names[x]}= {int(n)}" for x, n in zip(columns, values)]
        for row, span in enumerate(pairwise(starts), first):
            fields[row] += "".join(cells[slice(*span)])
    return fields
