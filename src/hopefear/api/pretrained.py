"""`--feature NAME=hf:MODEL`: which models a run uses, and what they are given of its lists."""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from hopefear.api.inputs import load_sets
from hopefear.errors import InputError, listed, warn
from hopefear.files.fields import find_field
from hopefear.files.lines import is_path
from hopefear.files.segments import ids_without_lists, joins_by_id, pair_with_lists
from hopefear.lists.arrays import by_name
from hopefear.lists.candidates import Candidates
from hopefear.lists.lists import id_order
from hopefear.lists.reading import ReaderOptions
from hopefear.models.pretrained.spec import Kind, is_spec
from hopefear.options.types import Lines
from hopefear.runtime.arrays import Floats
from hopefear.runtime.parallel import Workers
from hopefear.text.repairs import Repairs

if TYPE_CHECKING:
    from hopefear.models.pretrained.scorer import PretrainedScorer

_SOURCE_FIELDS = (
    "source", "src", "source_text", "source_sentence", "prompt", "question", "query", "problem",
    "instruction", "input",
)  # fmt: skip
_SAMPLE = 100  # texts


@dataclass(frozen=True)
class PretrainedFeature:
    name: str
    scorer: "PretrainedScorer"
    is_recalled: bool  # from the weights, and not asked for by the caller

    def column(self, pooled: Candidates, reading: ReaderOptions) -> Floats:
        texts = list(Repairs.needed(pooled.texts, [])(pooled.texts))
        if not reading.reranks:
            self._check_case(texts)

        def describe(row: int) -> str:
            key, rank = pooled.ids[pooled.sentences[row]], pooled.ranks[row] + 1
            return f"{pooled.source}: candidate {rank} of id {key}"

        prompts = self._prompts(pooled, reading)
        return self.scorer(texts, prompts, lenient=reading.lenient, describe=describe)

    def _prompts(self, pooled: Candidates, reading: ReaderOptions) -> list[str] | None:
        if not self.scorer.template:
            return None
        columns = {x: self._texts_of(x, pooled, reading) for x in self.scorer.fields}
        rows = (dict(zip(columns, row)) for _, *row in zip(pooled.sentences, *columns.values()))
        return list(map(self.scorer.prompt, rows))

    def _texts_of(self, name: str, pooled: Candidates, reading: ReaderOptions) -> list[str]:
        """For each candidate, the text that `{name}` stands for."""
        if name == "source" and reading.sources is not None:
            if reading.is_one_list:
                return [reading.sources] * len(pooled.texts)
            if not _names_a_field(reading.sources, pooled):
                return _sources_given(reading.sources, pooled, reading.lenient)
            name = str(reading.sources)
        others = [x for x, column in pooled.fields.items() if column is not pooled.texts]
        field = find_field(others, _SOURCE_FIELDS if name == "source" else [name])
        if field is None and name == "source":
            is_optional = self.scorer.kind != Kind.SEQ2SEQ
            raise InputError(
                f"feature {self.name} needs each sentence's source or prompt, and {pooled.source} "
                "has no such field; give --source"
                + ", or add `,prompt=` to the model's name to score the texts alone"
                * is_optional
            )
        if field is None:
            raise InputError(f"{pooled.source} has no field {name} among {listed(others, 20)}")
        values = list(pooled.fields[field])
        if wrong := [row for row, value in enumerate(values) if not isinstance(value, str)]:
            key = pooled.ids[pooled.sentences[wrong[0]]]
            raise InputError(f"{pooled.source}: {field} of id {key} must be a string")
        return values

    def _check_case(self, texts: list[str]) -> None:
        spec = self.scorer.spec
        if spec.case == "keep" and len(texts) >= _SAMPLE and " ".join(texts[:_SAMPLE]).isupper():
            warn(
                f"the candidates are in capitals, unlike most text that {spec.model} learnt from; "
                "add `,case=lower` to its name for better scores"
            )


def _names_a_field(source: Any, pooled: Candidates) -> bool:
    return is_path(source) and str(source) in pooled.fields and not os.access(source, os.F_OK)


def _sources_given(source: Any, pooled: Candidates, lenient: bool) -> list[str]:
    """They pair with the lists as references do."""
    first, *others = load_sets(source, "the sources", _SOURCE_FIELDS, None)
    if others:
        raise InputError(f"{first.source} has several texts for a sentence; --source takes one")
    keyed = joins_by_id(first, pooled.ids, None)
    ids = [*pooled.ids, *(ids_without_lists(first, pooled.ids, keyed) if lenient else ())]
    ids = [ids[at] for at in id_order(ids)]
    paired = pair_with_lists(first, ids, pooled.source, keyed)
    by_id = dict(zip(ids, Repairs.needed(paired, [])(paired)))
    return [by_id[pooled.ids[at]] for at in pooled.sentences.tolist()]


def with_pretrained(
    reading: ReaderOptions, sources: Lines | None, workers: Workers, serves: bool = False
) -> ReaderOptions:
    """Put scorers in place of `hf:` names, and add the models that the weights were tuned with.

    A reader that `serves` sees ever new texts, so it loads its networks now and caches no scores.
    """
    given = {} if reading.features is None else by_name(reading.features)
    names = {name: text for name, text in reading.pretrained.items() if name not in given}
    names |= {name: value for name, value in given.items() if is_spec(value)}
    if not names:
        if sources is not None:
            raise InputError("--source goes with --feature NAME=hf:MODEL, --model or --decoder")
        return replace(reading, pretrained={})
    from hopefear.models.pretrained.scorer import scorer_named

    features = {}
    for name, text in names.items():
        scorer = scorer_named(name, text, reading.pretrained.get(name), workers, caches=not serves)
        if serves:
            scorer.load()
        features[name] = PretrainedFeature(name, scorer, is_recalled=name not in given)
    pinned = {name: str(each.scorer.spec) for name, each in features.items()}
    return replace(reading, features={**given, **features}, pretrained=pinned, sources=sources)
