"""How large the networks are and how long they train: a fixed rule of the corpus and the budget."""

from typing import NamedTuple

_TOKENS_PER_MERGE, _FEWEST_MERGES, _MOST_MERGES = 150, 500, 16_000
# A corpus of this many target pieces gets this width, which grows with the fourth root.
_USUAL_PIECES, _USUAL_WIDTH, _WIDTH_STEP = 500_000, 256, 32
_NARROWEST, _WIDEST = 96, 768
_EPOCHS_WANTED, _MOST_EPOCHS, _FEWEST_STEPS = 8, 16, 1500
_STEPS_PER_EPOCH, _SMALLEST_BATCH, _LARGEST_BATCH = 60, 300, 1500
# One core of a recent server, in bfloat16. Each network has a core to itself.
_SECONDS_PER_PIECE, _SECONDS_PER_WEIGHT = 19e-6, 15.3e-12
_SECONDS_PER_STEP, _SECONDS_PER_WEIGHT_UPDATED = 3e-3, 12e-9
_IN_ENCODER, _IN_DECODER = 9, 20  # weights, in squares of the width


class CorpusSize(NamedTuple):
    source: int  # pieces
    target: int
    written: int  # distinct target pieces


class Schedule(NamedTuple):
    width: int
    batch: int  # target pieces
    steps: int
    dropout: float
    minutes: float  # that this is expected to take

    def cut_to(self, steps: int) -> "Schedule":
        return self._replace(steps=steps, minutes=self.minutes * steps / self.steps)


def merges_for(tokens: int) -> int:
    """For a corpus with so many tokens on both sides. A small one is best in small pieces."""
    return min(max(tokens // _TOKENS_PER_MERGE, _FEWEST_MERGES), _MOST_MERGES)


def schedule_for(size: CorpusSize, minutes: float) -> Schedule:
    batch = min(max(size.target // _STEPS_PER_EPOCH, _SMALLEST_BATCH), _LARGEST_BATCH, size.target)

    def affordable(width: int) -> float:
        return 60 * minutes / _seconds_per_step(size, width, batch)

    # A corpus that there is no time to read often counts as a smaller one.
    widths = range(_NARROWEST, _WIDEST + 1, _WIDTH_STEP)
    used = {x: min(size.target, affordable(x) * batch / _EPOCHS_WANTED) for x in widths}
    width = min(widths, key=lambda x: abs(x - _USUAL_WIDTH * (used[x] / _USUAL_PIECES) ** 0.25))
    enough = max(_MOST_EPOCHS * size.target // batch, _FEWEST_STEPS)
    steps = max(int(min(enough, affordable(width))), 1)
    dropout = min(0.1 + 0.008 * steps * batch / size.target, 0.3)
    return Schedule(width, batch, steps, dropout, minutes * steps / affordable(width))


def _seconds_per_step(size: CorpusSize, width: int, batch: int) -> float:
    read = size.source / size.target
    weights = width * (width * (_IN_ENCODER * read + _IN_DECODER) + size.written)
    per_piece = _SECONDS_PER_PIECE * (1 + read) / 2 + _SECONDS_PER_WEIGHT * weights
    updating = _SECONDS_PER_WEIGHT_UPDATED * (_IN_ENCODER + _IN_DECODER) * width**2
    return batch * per_piece + _SECONDS_PER_STEP + updating
