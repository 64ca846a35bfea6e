"""What the kinds of network share: encoding in bulk, batches by length, and running them."""

import math
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import torch

from hopefear.errors import InputError
from hopefear.models.pretrained.networks.prefix_tree import Tokens
from hopefear.models.pretrained.spec import Spec
from hopefear.runtime.parallel import Workers
from hopefear.runtime.torch_settings import on_threads

T = TypeVar("T")
Pair = tuple[str | None, str]  # a prompt or source, and a text

_PAIRS_AT_A_TIME = 2000  # a tokeniser's results take far more memory than their ids
_TOKENS_PER_BATCH = {"cpu": 512, "cuda": 4096}


class Encoded(NamedTuple):
    tokens: "array[int]"
    other: "array[int]"  # what that is depends on the kind of network


class Network(ABC):
    auto_class: ClassVar[str]  # Transformers' class that loads it

    def __init__(self, model: Any, tokenizer: Any, spec: Spec) -> None:
        self.model, self.tokenizer, self.spec = model, tokenizer, spec
        self.tokens_per_batch = _TOKENS_PER_BATCH[model.device.type]
        positions = getattr(model.config, "max_position_embeddings", None) or 0
        # Models with relative positions have no limit. RoBERTa's tokeniser knows of its offset.
        self.limit: float = (
            min(positions, tokenizer.model_max_length) if positions > 0 else math.inf
        )

    def encode(self, pairs: Sequence[Pair]) -> list[Encoded]:
        firsts = range(0, len(pairs), _PAIRS_AT_A_TIME)
        parts = (self._encode(pairs[first : first + _PAIRS_AT_A_TIME]) for first in firsts)
        return [Encoded(array("i", x), array("i", y)) for part in parts for x, y in part]

    def size_of(self, encoded: Encoded) -> int:
        """The number of positions that it needs."""
        return max(map(len, encoded))

    def scores(
        self, inputs: Sequence[Encoded], workers: Workers
    ) -> Iterator[tuple[list[int], list[float]]]:
        """Yield places in `inputs` with their scores, a batch at a time."""
        batches = list(self._batches(inputs))
        for places in workers.track(batches, f"scoring with {self.spec.model}", len(batches)):
            try:
                with on_threads(workers.threads), torch.inference_mode():
                    values = self._score([inputs[at] for at in places]).tolist()
            except torch.OutOfMemoryError:
                remedy = "add `,dtype=bfloat16` to its name, or set CUDA_VISIBLE_DEVICES="
                raise InputError(f"{self.spec.model} does not fit on the GPU; {remedy}") from None
            yield places, values

    @abstractmethod
    def _encode(self, pairs: Sequence[Pair]) -> Iterable[tuple[Tokens, Tokens]]: ...

    @abstractmethod
    def _score(self, batch: Sequence[Encoded]) -> Any:
        """Return a tensor with a score for each."""

    def _batches(self, inputs: Sequence[Encoded]) -> Iterable[list[int]]:
        sizes = [self.size_of(each) for each in inputs]
        return by_length(range(len(inputs)), sizes.__getitem__, self.tokens_per_batch)

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        """The tokens of the texts alone."""
        return list(self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"])

    def _padded(self, rows: Sequence[Tokens], filler: int = 0) -> Any:
        width = max(map(len, rows))
        filled = [[*row, *[filler] * (width - len(row))] for row in rows]
        return torch.tensor(filled, device=self.model.device)

    def _mask(self, rows: Sequence[Tokens]) -> Any:
        return self._padded([[1] * len(row) for row in rows])


def by_length(items: Iterable[T], size: Callable[[T], int], room: int) -> Iterator[list[T]]:
    """The longest come first, so that a lack of memory shows at once."""
    return in_batches(sorted(items, key=size, reverse=True), size, room)


def in_batches(items: Iterable[T], size: Callable[[T], int], room: int) -> Iterator[list[T]]:
    """Each batch is one item, or has at most `room` tokens once it is padded."""
    batch: list[T] = []
    width = 0
    for item in items:
        if batch and max(width, size(item)) * (len(batch) + 1) > room:
            yield batch
            batch, width = [], 0
        batch.append(item)
        width = max(width, size(item))
    if batch:
        yield batch


def log_probabilities(logits: Any, tokens: Any) -> Any:
    """Of one token for each row of logits, in double precision so that long sums stay exact."""
    logits = logits.float()
    return logits.gather(-1, tokens[..., None])[..., 0].double() - logits.logsumexp(-1).double()
