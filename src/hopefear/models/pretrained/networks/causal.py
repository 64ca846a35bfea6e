"""Causal language models: the log-probability of a text and its end, after a start or a prompt."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from hopefear.errors import InputError
from hopefear.models.pretrained.networks.network import (
    Encoded,
    Network,
    Pair,
    by_length,
    log_probabilities,
)
from hopefear.models.pretrained.networks.prefix_tree import PrefixTree, Tokens, in_trees
from hopefear.models.pretrained.spec import Spec

# These know order only by the mask and the positions that they are given, and their logits are
# a linear map of the last layer. Each is tested against a plain loop.
SHARE_PREFIXES = (
    "gpt2", "gpt_neox", "gptj", "opt", "llama", "mistral", "qwen2", "qwen3", "gemma",
    "gemma3_text", "phi", "phi3", "olmo2", "smollm3",
)  # fmt: skip
_WORDS_AT_A_TIME = 2048  # so that their logits stay in the processor's cache


class CausalNetwork(Network):
    """`other` is the context, and `tokens` are those to predict after it."""

    auto_class = "AutoModelForCausalLM"

    def __init__(self, model: Any, tokenizer: Any, spec: Spec) -> None:
        super().__init__(model, tokenizer, spec)
        self._end, start = tokenizer.eos_token_id, tokenizer.bos_token_id
        if self._end is None:
            raise InputError(f"the tokeniser of {spec.model} has no token for the end of a text")
        self._start = self._end if start is None else start
        config = model.config
        is_plain = not getattr(config, "final_logit_softcapping", None)
        # Our mask replaces the model's, and so would lift a window on its attention.
        window = getattr(config, "sliding_window", None) or math.inf
        self._longest_shared = window if config.model_type in SHARE_PREFIXES and is_plain else 0

    def size_of(self, encoded: Encoded) -> int:
        return len(encoded.other) + len(encoded.tokens) - 1

    def _encode(self, pairs: Sequence[Pair]) -> Iterable[tuple[Tokens, Tokens]]:
        contexts = {prompt: self._context(prompt) for prompt in {prompt for prompt, _ in pairs}}
        texts = self._ids([text for _, text in pairs])
        return (([*ids, self._end], contexts[prompt]) for (prompt, _), ids in zip(pairs, texts))

    def _context(self, prompt: str | None) -> Tokens:
        if prompt is None:
            return [self._start]
        if not self.tokenizer.chat_template:
            return [self._start, *self._ids([f"{prompt}\n"])[0]]
        turn = [{"role": "user", "content": prompt}]
        chat = self.tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
        return self._ids([chat])[0]

    def _batches(self, inputs: Sequence[Encoded]) -> Iterable[list[int]]:
        sizes = [self.size_of(each) for each in inputs]
        long = [at for at, size in enumerate(sizes) if size > self._longest_shared]
        yield from by_length(long, sizes.__getitem__, self.tokens_per_batch)
        short = [at for at, size in enumerate(sizes) if size <= self._longest_shared]
        for group in in_trees([_read(inputs[at]) for at in short], self.tokens_per_batch):
            yield [short[at] for at in group]

    def _score(self, batch: Sequence[Encoded]) -> Any:
        is_tree = self.size_of(batch[0]) <= self._longest_shared
        values = self._in_a_tree(batch) if is_tree else self._in_rows(batch)
        return torch.stack([x.sum() for x in values.split([len(each.tokens) for each in batch])])

    def _in_rows(self, batch: Sequence[Encoded]) -> Any:
        """The log-probability of every token, text after text."""
        rows = list(map(_read, batch))
        inputs = {"input_ids": self._padded(rows), "attention_mask": self._mask(rows)}
        logits = self.model(**inputs, use_cache=False).logits
        parts = (
            log_probabilities(row[len(x.other) - 1 : self.size_of(x)], self._padded([x.tokens])[0])
            for row, x in zip(logits, batch)
        )
        return torch.cat(list(parts))

    def _in_a_tree(self, batch: Sequence[Encoded]) -> Any:
        """The same, with each node attending to its ancestors alone."""
        tree = PrefixTree.of(list(map(_read, batch)))
        tokens, depths, ends = self._padded([tree.tokens, tree.depths, tree.ends])
        states = self.model.base_model(
            input_ids=tokens[None],
            position_ids=depths[None],
            attention_mask=self._ancestors_only(ends) if len(batch) > 1 else None,
            use_cache=False,
        ).last_hidden_state[0]
        before = [node for x, path in zip(batch, tree.paths) for node in path[len(x.other) - 1 :]]
        after = [token for each in batch for token in each.tokens]
        return self._predictions(states, *self._padded([before, after]))

    def _ancestors_only(self, ends: Any) -> Any:
        """What to add to the scores of attention, as (1, 1, attending, attended)."""
        nodes, dtype = torch.arange(len(ends), device=ends.device)[:, None], self.model.dtype
        is_hidden = (nodes < nodes.T) | (nodes >= ends)
        return is_hidden.to(dtype).mul_(torch.finfo(dtype).min)[None, None]

    def _predictions(self, states: Any, nodes: Any, tokens: Any) -> Any:
        """The log-probability of each token after its node, without all the logits at once."""
        head = self.model.get_output_embeddings()
        distinct, rows = nodes.unique(return_inverse=True)
        states = states[distinct]
        chosen = torch.empty(len(tokens), dtype=torch.float64, device=tokens.device)
        totals = []
        for first in range(0, len(head.weight), _WORDS_AT_A_TIME):
            words = slice(first, first + _WORDS_AT_A_TIME)
            bias = None if head.bias is None else head.bias[words]
            logits = torch.nn.functional.linear(states, head.weight[words], bias).float()
            here = (tokens >= words.start) & (tokens < words.stop)
            chosen[here] = logits[rows[here], tokens[here] - first].double()
            highest = logits.amax(1)
            total = logits.sub_(highest[:, None]).exp_().sum(1)
            totals.append(highest.double() + total.double().log())
        return chosen - torch.stack(totals).logsumexp(0)[rows]


def _read(encoded: Encoded) -> Tokens:
    """The tokens that go in: all but the end."""
    return encoded.other + encoded.tokens[:-1]
