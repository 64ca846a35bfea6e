"""The training of one network, step by step."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from operator import truediv
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy, linear, pad

from hopefear.models.neural.seq2seq import Seq2Seq, Shape, Tensor
from hopefear.runtime.torch_settings import best_device, on_threads, training_dtype
from hopefear.training.neural.examples import Examples
from hopefear.training.neural.muon import Muon
from hopefear.training.neural.sizing import Schedule

_ADAM_RATE, _MUON_RATE, _DECAY, _SMOOTHING = 6e-3, 4e-3, 0.05, 0.1
_NOISE = 1 << 22  # values
_ROWS_STEP = 64  # kernels are made for each shape


class Fit(NamedTuple):
    """Summed over the pieces of held-out text."""

    loss: float
    right: int
    pieces: int


class Trainer:
    """Its random numbers follow from the seed and the step, so a resumed run ends the same."""

    def __init__(self, shape: Shape, schedule: Schedule, examples: Examples, seed: list[int]):
        self._schedule, self._examples, self._seed = schedule, examples, seed
        self._device = best_device()
        self._dtype = training_dtype(self._device)
        random = np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[]):
            torch.random.default_generator.manual_seed(int(random.integers(1 << 62)))
            self.network = Seq2Seq(shape, truediv(*examples.sizes)).to(self._device)
        matrices, rest = list[Tensor](), list[Tensor]()
        for each in self.network.parameters():
            is_inner = each.ndim == 2 and each is not self.network.embedding.weight
            (matrices if is_inner else rest).append(each)
        self._muon = Muon(matrices, _DECAY, self._dtype)
        self._adam = torch.optim.AdamW(rest, 0.0, (0.9, 0.98), weight_decay=_DECAY, fused=True)
        is_kept = random.random(_NOISE, np.float32) >= schedule.dropout
        self._noise = torch.as_tensor(is_kept / (1 - schedule.dropout)).to(
            self._device, self._dtype
        )
        self._epoch, self._batches = -1, [np.empty(0, np.int64)]
        self._per_epoch = len(examples.batches(schedule.batch, random))

    def train(self, first: int, rates: Sequence[float]) -> None:
        """Take a step at each of these shares of the full rate, numbered from `first`."""
        with on_threads(1), torch.enable_grad():
            for step, rate in enumerate(rates, first):
                self._gradients(step)
                self._adam.param_groups[0]["lr"] = rate * _ADAM_RATE
                self._adam.step()
                self._muon.step(rate * _MUON_RATE)
                self.network.zero_grad()

    def fit(self, held: Examples) -> Fit:
        loss = right = pieces = 0
        with on_threads(1), torch.no_grad(), self._precision():
            for rows in held.batches(self._schedule.batch, np.random.default_rng(0)):
                source, target = held.tensors(rows, self._device)
                logits = self.network.logits(self.network(source, target)).float()
                wanted = target.pieces[target.is_real]
                loss += cross_entropy(logits, wanted, reduction="sum").item()
                right += (logits.argmax(1) == wanted).sum().item()
                pieces += len(wanted)
        return Fit(loss, right, pieces)

    def state(self) -> list[np.ndarray]:
        return [each.detach().cpu().numpy() for each in self._tensors()]

    def restore(self, state: Iterator[np.ndarray]) -> None:
        self.train(0, [0.0])  # Adam makes its tensors at its first step
        with torch.no_grad():
            for tensor, values in zip(self._tensors(), state):
                tensor.copy_(torch.tensor(values))

    def _tensors(self) -> list[Tensor]:
        of_adam = [value for state in self._adam.state.values() for value in state.values()]
        return [*self.network.parameters(), *self._muon.momenta, *of_adam]

    def _gradients(self, step: int) -> None:
        epoch, place = divmod(step, self._per_epoch)
        if epoch != self._epoch:
            random = np.random.default_rng([*self._seed, 1, epoch])
            self._epoch, self._batches = epoch, self._examples.batches(self._schedule.batch, random)
        source, target = self._examples.tensors(self._batches[place], self._device)
        dropout = partial(self._dropout, np.random.default_rng([*self._seed, 2, step]))
        with self._precision():
            states = self.network(source, target, dropout)
        inputs = states, self.network.outputs, self.network.bias
        with torch.no_grad():
            gradients = output_gradients(*inputs, target.pieces[target.is_real])
        torch.autograd.backward(inputs, gradients)

    def _dropout(self, random: np.random.Generator, values: Tensor) -> Tensor:
        """Drawing a mask takes longer than the layer does, so it is a stretch of one long one."""
        size, noise = values.numel(), self._noise
        if 2 * size > len(noise):
            noise = noise.repeat(1 + 2 * size // len(noise))
        first = int(random.integers(len(noise) - size))
        return values * noise[first : first + size].view(values.shape)

    def _precision(self) -> AbstractContextManager[Any]:
        is_halved = self._dtype == torch.bfloat16
        context: AbstractContextManager[Any]
        context = torch.autocast(self._device.type, torch.bfloat16, enabled=is_halved)
        return context


def output_gradients(states: Tensor, outputs: Tensor, bias: Tensor, wanted: Tensor) -> list[Tensor]:
    """Of the summed cross-entropy with smoothed labels, by the first three.

    Autograd would make several copies of the logits, which are the largest array of a step.
    """
    count, rows = len(states), torch.arange(len(states), device=states.device)
    states, weights = pad(states, (0, 0, 0, -count % _ROWS_STEP)), outputs.to(states.dtype)
    errors = linear(states, weights, bias.to(states.dtype)).softmax(-1)
    errors -= _SMOOTHING / len(bias)
    errors[rows, wanted] -= 1 - _SMOOTHING
    errors[count:] = 0
    return [(errors @ weights)[:count], (errors.T @ states).float(), errors.sum(0).float()]
