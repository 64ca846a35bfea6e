"""N-best lists and weights as the verbs take them: paths, or objects in memory."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from hopefear.api.inputs import check_row_orders, load_output
from hopefear.api.pretrained import PretrainedFeature
from hopefear.errors import InputError
from hopefear.files.ids import are_numbers
from hopefear.files.lines import Block, is_path, peeked
from hopefear.files.segments import Segments, joins_by_id
from hopefear.lists.arrays import by_name, is_frame, table_of
from hopefear.lists.candidates import Candidates, pool_files
from hopefear.lists.external import read_scores
from hopefear.lists.features import Features
from hopefear.lists.loading import selected
from hopefear.lists.names import column_names
from hopefear.lists.order import per_candidate
from hopefear.lists.readers import parse_candidates, read_candidates
from hopefear.lists.readers.answers import request_numbers
from hopefear.lists.readers.frames import read_frame
from hopefear.lists.readers.nested import read_nested
from hopefear.lists.readers.systems import FIELD, system_names, systems_as_lists
from hopefear.lists.reading import ReaderOptions
from hopefear.models.lm.arpa_reader import is_arpa, text_blocks
from hopefear.models.lm.querying import SentenceScorer, sentence_scores
from hopefear.options.types import FilePath, Nbest
from hopefear.runtime.arrays import Floats, owners_of, starts_of
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.tokenizers import Tokenizer

_IN_MEMORY = "the n-best lists"
_SAMPLE = 1000  # texts


def load_candidates(nbest: Nbest, reading: ReaderOptions, workers: Workers) -> Candidates:
    """Return every candidate in the order read, with the scores from elsewhere joined on."""
    extra = {} if reading.features is None else by_name(reading.features)
    return with_scores_from_elsewhere(read_lists(nbest, reading, workers), extra, reading, workers)


def with_scores_from_elsewhere(
    files: list[Candidates], extra: Mapping[Any, Any], reading: ReaderOptions, workers: Workers
) -> Candidates:
    """Pool the files, whose list is emptied so that their memory can be freed."""
    files[:] = [selected(each, reading, extra) for each in files]
    pooled = pool_files(files)
    files.clear()
    for label, values in extra.items():
        if isinstance(values, PretrainedFeature):
            if values.is_recalled and label in pooled.features.names:
                continue
            table = table_of(
                label, values.column(pooled, reading), [len(pooled.texts)], reading.lenient
            )
        elif is_path(values):
            table = _scores_in(values, label, pooled, reading, workers)[:, None]
        elif callable(values):
            texts = list(pooled.texts)
            table = table_of(label, values(texts), [len(texts)], reading.lenient)
        else:
            table = per_candidate(label, values, pooled, reading.lenient)
        for name, column in zip(column_names(str(label), table.shape[1]), table.T):
            pooled = replace(pooled, features=pooled.features.with_column(name, column))
    if extra.keys().isdisjoint(reading.ignore):
        return pooled
    return selected(pooled, replace(reading, fields=None))


def _scores_in(
    path: FilePath, name: str, candidates: Candidates, reading: ReaderOptions, workers: Workers
) -> Floats:
    """A file lists the scores, or is a language model that gives them."""
    first, blocks = peeked(text_blocks(path))
    if is_arpa(first):
        return sentence_scores(str(path), blocks, candidates.texts, _lm_tokenizer(reading), workers)
    return read_scores(name, str(path), blocks, candidates, reading.lenient)


def _lm_tokenizer(reading: ReaderOptions) -> Tokenizer:
    return Tokenizer("none", "lowercase" in reading.lm_text, "strip_punctuation" in reading.lm_text)


def loaded_scorers(reading: ReaderOptions, workers: Workers) -> dict[str, Any]:
    """The `features` as functions that score any texts, with each model read whole."""
    scorers = dict({} if reading.features is None else by_name(reading.features))
    for name, source in scorers.items():
        if callable(source) or isinstance(source, PretrainedFeature):
            continue
        first, blocks = peeked(text_blocks(source) if is_path(source) else iter([]))
        if not is_arpa(first):
            raise InputError(
                f"feature {name} is no ARPA model, hf:MODEL or function; pass scores that belong "
                "to certain candidates together with those"
            )
        scorers[name] = SentenceScorer(str(source), blocks, _lm_tokenizer(reading), workers)
    return scorers


def check_references(pooled: Candidates, references: Segments, keyed: bool | None) -> None:
    """Refuse references that these lists cannot be scored against, for a cause of the lists'."""
    # A reference's first word may be its id.
    if pooled.kind == "kaldi" and not _has_words(pooled.texts) and _has_words(references.texts, 1):
        raise InputError(
            f"{pooled.source} has integer word ids where {references.source} has words; write "
            "`words_text` with `utils/int2sym.pl -f 2- words.txt`"
        )
    if pooled.kind == "batch" and not joins_by_id(references, pooled.ids, keyed):
        numbers = request_numbers(pooled.ids)
        if not (are_numbers(pooled.ids) or (numbers and numbers == sorted(numbers))):
            raise InputError(
                f"the lines of a batch come in any order, so {pooled.source} cannot be paired with "
                f"{references.source} by line; write the references as `custom_id text`"
            )


def _has_words(texts: Texts, skipped: int = 0) -> bool:
    sample = texts.sample(_SAMPLE)
    return not all(word.isdigit() for text in sample for word in text.split()[skipped:])


def read_lists(nbest: Any, reading: ReaderOptions, workers: Workers) -> list[Candidates]:
    if reading.format == "systems" and (outputs := _outputs_of_systems(nbest, reading)):
        return [systems_as_lists(outputs, reading)]
    if is_frame(nbest):
        return [read_frame("the data frame", nbest, reading)]
    items: list[Any] = (
        [nbest] if is_path(nbest) else list(nbest.values() if isinstance(nbest, Mapping) else nbest)
    )
    if not items:
        raise InputError("there are no n-best lists")
    if isinstance(items[0], str) and "|||" in items[0]:
        lines = Texts.checked((f"{line}".rstrip() + "\n" for line in items), _IN_MEMORY)
        blocks = iter([Block(_IN_MEMORY, 1, lines.data[:])])
        # For one block, starting a thread would only add to the time.
        return [parse_candidates(_IN_MEMORY, blocks, "moses", reading, replace(workers, threads=1))]
    if all(map(is_path, items)) and not isinstance(nbest, Mapping):
        return [read_candidates(path, reading, workers) for path in items]
    if all(hasattr(item, "hypotheses") for item in items):  # CTranslate2's results
        keys = list(map(str, nbest)) if isinstance(nbest, Mapping) else range(len(items))
        nbest = items = [
            {"id": key, "hypotheses": item.hypotheses, "score": item.scores}
            for key, item in zip(keys, items)
        ]
    if all(isinstance(item, Mapping) for item in items) and not isinstance(nbest, Mapping):
        return [read_nested(_IN_MEMORY, [(range(1, len(items) + 1), items)], reading)]
    return [_of_texts(list(nbest) if isinstance(nbest, Mapping) else range(len(items)), items)]


def _outputs_of_systems(nbest: Any, reading: ReaderOptions) -> dict[str, Segments] | None:
    """Take paths, or a mapping from names to outputs. Records have a `system` field instead."""
    if not isinstance(nbest, Mapping):
        paths = [nbest] if is_path(nbest) else nbest
        if not isinstance(paths, Sequence) or not all(map(is_path, paths)):
            return None
        nbest = dict(zip(system_names(paths, reading.weighted_values(FIELD)), paths))
    check_row_orders(*nbest.values())
    return {
        str(name): load_output(output, reading.has_ids, f"the output of {name}")
        for name, output in nbest.items()
    }


def _of_texts(ids: Sequence[Any], lists: list[Any]) -> Candidates:
    if any(is_path(each) or not isinstance(each, Sized) or not len(each) for each in lists):
        raise InputError("pass a list of one or more texts for each sentence")
    texts = Texts.checked((text for each in lists for text in each), "the candidates")
    sentences = owners_of(starts_of(list(map(len, lists))))
    features = Features.none(len(texts))
    totals = np.full(len(texts), np.nan)
    names = list(map(str, ids))
    return Candidates(_IN_MEMORY, names, sentences, texts, features, totals, kind="texts")
