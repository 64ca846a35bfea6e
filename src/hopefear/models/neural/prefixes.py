"""Running a network one piece at a time over prefixes, to score outputs and to search for them."""

import numpy as np
import torch
from torch.nn.functional import linear

from hopefear.models.neural.seq2seq import LAYERS, Memory, Seq2Seq, Tensor
from hopefear.models.neural.subwords import EDGE, UNKNOWN
from hopefear.runtime.arrays import Floats, Ints, places_in_rows, starts_of
from hopefear.text.vocabulary import Sentences


class Prefixes:
    """Prefixes of one length, in the order of their sentences. At first each has the empty one."""

    def __init__(self, network: Seq2Seq, memory: Memory) -> None:
        self._network, self._memory = network, memory
        self._sentences = len(memory.values)
        self.owners = np.arange(self._sentences)
        zeros = memory.values.new_zeros(self._sentences, network.shape.width)
        self._states = [(zeros, zeros)] * LAYERS
        self._place = self._tensor(np.array([-1]))
        self.extend(self.owners, np.full(self._sentences, EDGE))

    def extend(self, parents: Ints, pieces: Ints) -> None:
        """Replace them by these ones, each with one more piece. `parents` keep sentences' order."""
        self.owners, rows = self.owners[parents], self._tensor(parents)
        self._states = [(output[rows], cell[rows]) for output, cell in self._states]
        self._place = self._place + 1
        places = places_in_rows(starts_of(np.bincount(self.owners)))
        self._rivals = int(places.max()) + 1
        self._slots = self._tensor(places * self._sentences + self.owners)
        states = self._network.decode(self._tensor(pieces), self._recur, self._attend)
        self._next = self._network.logits(states).log_softmax(-1)

    def log_probabilities(self, prefixes: Ints, pieces: Ints) -> Floats:
        """Of these pieces, after those prefixes."""
        return _array(self._next[self._tensor(prefixes), self._tensor(pieces)])

    def likeliest(self, count: int) -> tuple[Floats, Ints]:
        """Each prefix's best next pieces, after their log probabilities."""
        known = self._next[:, UNKNOWN + 1 :]
        values, pieces = known.topk(min(count, known.shape[1]))
        return _array(values), pieces.cpu().numpy() + UNKNOWN + 1

    def _recur(self, layer: int, inputs: Tensor) -> Tensor:
        """`nn.LSTM` would prepare its weights anew for every step."""
        lstm, (output, cell) = self._network.lstms[layer], self._states[layer]
        gates = linear(inputs, lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0)
        enter, stay, new, leave = gates.addmm_(output, lstm.weight_hh_l0.T).chunk(4, 1)
        cell = stay.sigmoid() * cell + enter.sigmoid() * new.tanh()
        self._states[layer] = leave.sigmoid() * cell.tanh(), cell
        return self._states[layer][0]

    def _attend(self, layer: int, queries: Tensor) -> Tensor:
        grid = queries.new_zeros(self._rivals * self._sentences, queries.shape[1])
        grid = grid.index_copy_(0, self._slots, queries).unflatten(0, (self._rivals, -1))
        return (
            self._memory.attend(self._place, layer, grid).flatten(0, 1).index_select(0, self._slots)
        )

    def _tensor(self, values: Ints) -> Tensor:
        return torch.as_tensor(values, dtype=torch.int64, device=self._memory.values.device)


def score_outputs(network: Seq2Seq, memory: Memory, outputs: Sentences, owners: Ints) -> Floats:
    """The log probability of each output and its end. A prefix that several share is run once."""
    prefixes, written = Prefixes(network, memory), network.shape.written
    pieces = np.append(np.where(outputs.words < written, outputs.words, UNKNOWN), EDGE)
    totals, rows, nodes = np.zeros(len(owners)), np.arange(len(owners)), owners
    places, ends = outputs.starts[:-1], outputs.starts[1:]
    while True:
        goes_on = places < ends[rows]
        following = np.where(goes_on, pieces[places], EDGE)
        totals[rows] += prefixes.log_probabilities(nodes, following)
        if not goes_on.any():
            return totals
        distinct, nodes = np.unique((nodes * written + following)[goes_on], return_inverse=True)
        prefixes.extend(*np.divmod(distinct, written))
        rows, places = rows[goes_on], places[goes_on] + 1


def best_outputs(
    network: Seq2Seq, memory: Memory, beam: int, longest: Ints
) -> list[list[list[int]]]:
    """Beam search. A sentence's beam narrows as outputs end, and none may pass its `longest`."""
    prefixes = Prefixes(network, memory)
    found: list[list[list[int]]] = [[] for _ in longest]
    room, totals = np.full(len(longest), beam), np.zeros(len(longest))
    written = np.empty((len(longest), 0), np.int64)
    while True:
        values, pieces = prefixes.likeliest(beam)
        parents = np.arange(len(totals)).repeat(values.shape[1])
        scores, owners = totals[parents] + values.ravel(), prefixes.owners[parents]
        order = np.lexsort((-scores, owners))
        chosen = order[places_in_rows(starts_of(np.bincount(owners))) < room[owners]]
        has_ended = pieces.ravel()[chosen] == EDGE
        for at in chosen[has_ended].tolist():
            found[owners[at]].append(written[parents[at]].tolist())
            room[owners[at]] -= 1
        chosen = chosen[~has_ended & (written.shape[1] < longest[owners[chosen]])]
        if not len(chosen):
            return found
        totals, following = scores[chosen], pieces.ravel()[chosen]
        written = np.column_stack([written[parents[chosen]], following])
        prefixes.extend(parents[chosen], following)


def _array(values: Tensor) -> Floats:
    return np.asarray(values.cpu().numpy(), np.float64)
