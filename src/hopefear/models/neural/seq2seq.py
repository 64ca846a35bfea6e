"""The network: LSTMs with attention, in residual layers.

No layer feeds an earlier one's next step, so training runs each LSTM over a whole batch in one
call. Tensors are (positions, sentences, width).
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import layer_norm, linear

from hopefear.models.neural.subwords import EDGE
from hopefear.runtime.arrays import owners_of, places_in_rows
from hopefear.text.vocabulary import Sentences

Tensor = Any
Dropout = Callable[[Tensor], Tensor]
# Given a layer's number, and its input.
Sublayer = Callable[[int, Tensor], Tensor]

LAYERS, HEADS = 2, 4
# How hard each head is drawn to the diagonal. A small corpus is slow to teach that.
_PULLS = (0.7, 0.28, 0.1, 0.0)
# An LSTM's output is small, and would start out drowned by the embeddings.
_OF_EMBEDDING, _OF_LSTM = 0.5, 2.0


class Shape(NamedTuple):
    pieces: int
    written: int  # the first so many pieces
    width: int

    @classmethod
    def of(cls, parameters: Mapping[str, Tensor]) -> "Shape":
        pieces, width = parameters["embedding.weight"].shape
        return cls(pieces, len(parameters["bias"]), width)


class Padded(NamedTuple):
    pieces: Tensor
    lengths: Tensor

    @property
    def is_real(self) -> Tensor:
        return torch.arange(len(self.pieces), device=self.pieces.device)[:, None] < self.lengths


class Memory(NamedTuple):
    """The encoded sources, as (sentences, heads, positions, width of a head)."""

    keys: list[Tensor]  # per layer
    values: Tensor
    padding: Tensor  # is added to the attention's logits
    pace: Tensor  # source pieces per target piece

    def attend(self, places: Tensor, layer: int, queries: Tensor) -> Tensor:
        """`places` has each query's position in the output, or one for all."""
        positions = torch.arange(self.values.shape[2], device=places.device)
        distances = (positions - self.pace * places[:, None]).abs()
        prior = distances * distances.new_tensor(_PULLS)[:, None, None]
        logits = _by_head(queries) @ self.keys[layer].mT + (self.padding - prior.to(queries.dtype))
        return (logits.softmax(-1) @ self.values).permute(2, 0, 1, 3).flatten(2)


def keep_all(values: Tensor) -> Tensor:
    return values


class Seq2Seq(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, shape: Shape, pace: float = 1.0) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.pace = nn.Buffer(torch.tensor(pace))
        self.embedding = nn.Embedding(shape.pieces, width)
        nn.init.normal_(self.embedding.weight, std=0.7 / math.sqrt(width))
        self.bias = nn.Parameter(torch.zeros(shape.written))
        # PyTorch's own bidirectional LSTM would read the padding, or else be far slower.
        self.rightwards, self.leftwards = nn.LSTM(width, width // 2), nn.LSTM(width, width // 2)
        self.mixer = nn.Linear(width, width)
        self.lstms = nn.ModuleList(nn.LSTM(width, width) for _ in range(LAYERS))
        self.queries = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(LAYERS))
        self.keys = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(LAYERS))
        self.contexts = nn.ModuleList(nn.Linear(width, width) for _ in range(LAYERS))

    @property
    def outputs(self) -> Tensor:
        return self.embedding.weight[: self.shape.written]

    def logits(self, states: Tensor) -> Tensor:
        return linear(states, self.outputs, self.bias)

    def forward(self, source: Padded, target: Padded, dropout: Dropout = keep_all) -> Tensor:
        """A row for each piece of the targets: the state that predicts it."""
        memory = self.encode(source, dropout)
        before = torch.cat([torch.full_like(target.pieces[:1], EDGE), target.pieces[:-1]])
        attend = partial(memory.attend, torch.arange(len(before), device=before.device))
        states = self.decode(before, lambda at, x: self.lstms[at](x)[0], attend, dropout)
        return states[target.is_real]

    def encode(self, source: Padded, dropout: Dropout = keep_all) -> Memory:
        embedded, mirror = dropout(self._embedded(source.pieces)), _mirror(source)
        both = [self.rightwards(embedded)[0], mirror(self.leftwards(mirror(embedded))[0])]
        mixed = self.mixer(dropout(torch.cat(both, -1)))
        states = _normalised(_OF_EMBEDDING * embedded + _OF_LSTM * mixed)
        scale = math.sqrt(HEADS / self.shape.width)
        keys = [_by_head(scale * each(states)).contiguous() for each in self.keys]
        padding = torch.where(source.is_real, 0.0, -math.inf).T[:, None, None].to(states.dtype)
        return Memory(keys, _by_head(states).contiguous(), padding, self.pace)

    def decode(
        self, pieces: Tensor, recur: Sublayer, attend: Sublayer, dropout: Dropout = keep_all
    ) -> Tensor:
        """The states after these pieces, in whichever layout `recur` and `attend` take."""
        inputs = dropout(self._embedded(pieces))
        states = _OF_EMBEDDING * inputs
        for layer in range(LAYERS):
            states = states.add(dropout(recur(layer, inputs)), alpha=_OF_LSTM)
            context = attend(layer, self.queries[layer](_normalised(states)))
            states = states + dropout(self.contexts[layer](context))
            inputs = _normalised(states)
        return inputs

    def _embedded(self, pieces: Tensor) -> Tensor:
        embedded, device = self.embedding(pieces), pieces.device.type
        if torch.is_autocast_enabled(device):
            embedded = embedded.to(torch.get_autocast_dtype(device))
        return embedded * math.sqrt(self.shape.width)


def padded(sentences: Sentences, device: Any) -> Padded:
    """Each sentence gets its closing edge."""
    lengths, starts = sentences.lengths + 1, sentences.starts
    pieces = np.full((lengths.max(), len(lengths)), EDGE)
    pieces[places_in_rows(starts), owners_of(starts)] = sentences.words
    return Padded(torch.as_tensor(pieces, device=device), torch.as_tensor(lengths, device=device))


def _mirror(source: Padded) -> Callable[[Tensor], Tensor]:
    """A function that reverses each sentence, and leaves its padding after it."""
    size, count = source.pieces.shape
    places = torch.arange(size, device=source.pieces.device)[:, None]
    places = torch.where(source.is_real, source.lengths - 1 - places, places)
    rows = (places * count + torch.arange(count, device=places.device)).flatten()
    return lambda values: values.flatten(0, 1).index_select(0, rows).view(values.shape)


def _by_head(values: Tensor) -> Tensor:
    return values.unflatten(2, (HEADS, -1)).permute(1, 2, 0, 3)


def _normalised(values: Tensor) -> Tensor:
    return layer_norm(values, values.shape[-1:])
