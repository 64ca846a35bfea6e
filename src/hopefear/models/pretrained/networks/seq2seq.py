"""Sequence-to-sequence models: the log-probability of a text and its end, given the source."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput

from hopefear.errors import InputError
from hopefear.models.pretrained.networks.network import (
    Encoded,
    Network,
    Pair,
    in_batches,
    log_probabilities,
)
from hopefear.models.pretrained.networks.prefix_tree import Tokens
from hopefear.models.pretrained.spec import Spec

_NO_LABEL = -100  # Transformers' mark for padding


class Seq2SeqNetwork(Network):
    """`other` is the source."""

    auto_class = "AutoModelForSeq2SeqLM"

    def __init__(self, model: Any, tokenizer: Any, spec: Spec) -> None:
        super().__init__(model, tokenizer, spec)
        languages = {"src_lang": spec.src_lang, "tgt_lang": spec.tgt_lang}
        if not hasattr(tokenizer, "src_lang"):
            if any(languages.values()):
                raise InputError(f"{spec.model} has no codes for languages; leave them out")
            return
        for name, code in languages.items():
            if code not in getattr(tokenizer, "lang_code_to_id", tokenizer.get_vocab()):
                raise InputError(
                    f"{spec.model} is multilingual, and needs one of its own codes as {name}; "
                    "add them to its name, as in `,src_lang=deu_Latn,tgt_lang=eng_Latn`"
                )
            setattr(tokenizer, name, code)

    def _encode(self, pairs: Sequence[Pair]) -> Iterable[tuple[Tokens, Tokens]]:
        sources = list({source or "" for source, _ in pairs})
        encoded = dict(zip(sources, self.tokenizer(sources, verbose=False)["input_ids"]))
        texts = self.tokenizer(text_target=[text for _, text in pairs], verbose=False)["input_ids"]
        return ((ids, encoded[source or ""]) for (source, _), ids in zip(pairs, texts))

    def _batches(self, inputs: Sequence[Encoded]) -> Iterable[list[int]]:
        """A source's candidates stay together, and sources go by their longest."""
        longest: dict[bytes, int] = {}
        sources, sizes = [x.other.tobytes() for x in inputs], list(map(self.size_of, inputs))
        for source, size in zip(sources, sizes):
            longest[source] = max(longest.get(source, 0), size)
        order = sorted(range(len(inputs)), key=lambda at: (-longest[sources[at]], sources[at]))
        return in_batches(order, sizes.__getitem__, self.tokens_per_batch)

    def _score(self, batch: Sequence[Encoded]) -> Any:
        numbers: dict[Tokens, int] = {}
        rows = [numbers.setdefault(tuple(each.other), len(numbers)) for each in batch]
        sources, mask = self._padded(list(numbers)), self._mask(list(numbers))
        states = self.model.get_encoder()(input_ids=sources, attention_mask=mask).last_hidden_state
        # Given labels, each model makes its decoder's input in its own way.
        labels = self._padded([each.tokens for each in batch], _NO_LABEL)
        logits = self.model(
            encoder_outputs=BaseModelOutput(states[rows]),
            attention_mask=mask[rows],
            labels=labels,
            use_cache=False,
        ).logits
        values = log_probabilities(logits, labels.clamp(min=0))
        return torch.where(labels == _NO_LABEL, 0, values).sum(1)
