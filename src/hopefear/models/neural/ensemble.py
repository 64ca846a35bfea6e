"""A model's networks, ready to score and to propose sentences of tokens."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save

from hopefear.models.neural.prefixes import best_outputs, score_outputs
from hopefear.models.neural.seq2seq import Memory, Seq2Seq, Shape, padded
from hopefear.models.neural.stored import BACKWARD, DIRECTIONS, Networks
from hopefear.models.neural.subwords import Subwords
from hopefear.runtime.arrays import Floats, Ints, owners_of, split_rows, starts_of, take_rows
from hopefear.runtime.torch_settings import best_device, on_threads
from hopefear.text.vocabulary import Sentences

Tokens = Sequence[str]

LONGEST = 300  # pieces of a source. A network learns from none longer, and has no say in one.
_PIECES_PER_BATCH = {"cpu": 1000, "cuda": 8000}
# An output has at most so many pieces for each of its source's, and a few more.
_LONGEST_RATIO, _FEW_MORE = 3, 10


class Ensemble:
    """Threads may share it. It computes in single precision, so batches change only rounding."""

    def __init__(self, stored: Networks) -> None:
        self.subwords, self.device = Subwords(stored.pieces), best_device()
        tensors = load(stored.tensors.tobytes())
        self.networks = {name: _restored(tensors, name).to(self.device) for name in DIRECTIONS}

    def score(
        self, sources: Sequence[Tokens], outputs: Sequence[Tokens], starts: Ints
    ) -> dict[str, Floats]:
        """Each network's log probabilities. Source s owns outputs starts[s]:starts[s + 1]."""
        pieces = self._pieces(outputs)
        columns = {name: np.zeros(len(outputs)) for name in self.networks}
        with on_threads(1), torch.inference_mode():
            for name, sentences, memory in self._encoded(self._pieces(sources)):
                rows, bounds = take_rows(starts, sentences)
                taken = in_order(name, pieces.select(rows))
                network = self.networks[name]
                columns[name][rows] = score_outputs(network, memory, taken, owners_of(bounds))
        return columns

    def propose(self, sources: Sequence[Tokens], beam: int) -> list[list[list[str]]]:
        """For each source, what the beam search of any network finds."""
        pieces = self._pieces(sources)
        longest = _LONGEST_RATIO * pieces.lengths + _FEW_MORE
        found: list[list[list[str]]] = [[] for _ in sources]
        with on_threads(1), torch.inference_mode():
            for name, sentences, memory in self._encoded(pieces):
                lists = best_outputs(self.networks[name], memory, beam, longest[sentences])
                step = -1 if name == BACKWARD else 1
                for sentence, outputs in zip(sentences.tolist(), lists):
                    found[sentence] += (self.subwords.decode(each[::step]) for each in outputs)
        return found

    def _pieces(self, sentences: Sequence[Tokens]) -> Sentences:
        return Sentences.of(self.subwords.encode(sentences))

    def _encoded(self, sources: Sentences) -> Iterator[tuple[str, Ints, Memory]]:
        lengths = sources.lengths
        order = lengths.argsort(kind="stable")
        order = order[(lengths[order] > 0) & (lengths[order] <= LONGEST)]
        for batch in split_rows(starts_of(lengths[order]), _PIECES_PER_BATCH[self.device.type]):
            for name, network in self.networks.items():
                source = padded(in_order(name, sources.select(order[batch])), self.device)
                yield name, order[batch], network.encode(source)


def in_order(direction: str, sentences: Sentences) -> Sentences:
    """As that network reads and writes them."""
    return sentences.backwards() if direction == BACKWARD else sentences


def as_stored(subwords: Subwords, networks: Mapping[str, Seq2Seq]) -> Networks:
    tensors = {
        f"{direction}.{name}": value.to("cpu", torch.float16, copy=True)
        for direction, network in networks.items()
        for name, value in network.state_dict().items()
    }
    return Networks(subwords.pieces, np.frombuffer(save(tensors), np.uint8))


def _restored(tensors: Mapping[str, Any], direction: str) -> Seq2Seq:
    own = (name for name in tensors if name.startswith(f"{direction}."))
    parameters = {name.removeprefix(f"{direction}."): tensors[name] for name in own}
    with torch.random.fork_rng(devices=[]):  # the caller's own random numbers stay as they were
        network = Seq2Seq(Shape.of(parameters))
    network.load_state_dict(parameters)
    return network
