"""Muon (Jordan et al. 2024), which steps along the orthogonalised momentum of each matrix.

PyTorch's own always computes in bfloat16, which is very slow on processors that lack it.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from hopefear.models.neural.seq2seq import Tensor

_MOMENTUM = 0.9
# A quintic that moves every singular value toward 1. More rounds cost more time than they gain.
_LINEAR, _CUBIC, _QUINTIC, _ROUNDS = 3.4445, -4.775, 2.0315, 3
_LIKE_ADAM = 0.2  # the usual size of one of its steps


class Muon:
    def __init__(self, matrices: Sequence[Tensor], decay: float, dtype: Any) -> None:
        self._decay, self._dtype = decay, dtype
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        self._groups = list(by_shape.values())
        self.momenta = [torch.zeros_like(torch.stack(group)) for group in self._groups]

    def step(self, rate: float) -> None:
        with torch.no_grad():
            for group, momentum in zip(self._groups, self.momenta):
                gradients = torch.stack([matrix.grad for matrix in group])
                momentum.lerp_(gradients, 1 - _MOMENTUM)
                updates = orthogonalised(gradients.lerp_(momentum, _MOMENTUM).to(self._dtype))
                size = rate * _LIKE_ADAM * max(group[0].shape) ** 0.5
                for matrix, update in zip(group, updates):
                    matrix.mul_(1 - rate * self._decay).sub_(update, alpha=size)


def orthogonalised(matrices: Tensor, rounds: int = _ROUNDS) -> Tensor:
    """Newton and Schulz's iteration, on each of a stack."""
    if matrices.shape[1] < matrices.shape[2]:
        return orthogonalised(matrices.mT, rounds).mT
    found = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(rounds):
        gram = found.mT @ found
        factor = torch.baddbmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        found = torch.baddbmm(found, found, factor, beta=_LINEAR)
    return found
