"""What a model folder holds of its networks. This module needs no PyTorch."""

from importlib.util import find_spec
from typing import NamedTuple

from hopefear.errors import missing_extra
from hopefear.runtime.arrays import Bytes, Int32Array
from hopefear.text.vocabulary import Vocabulary

FORWARD, BACKWARD = "Forward0", "Backward0"  # the end from which each writes
DIRECTIONS = (FORWARD, BACKWARD)


class Pieces(NamedTuple):
    """The symbols that networks read and write. See `Subwords`."""

    splitter: Bytes  # a SentencePiece model; empty if no token is split
    wholes: Vocabulary  # the tokens that are never split
    numbers: Int32Array  # the networks' number for each of the splitter's pieces, then each whole


class Networks(NamedTuple):
    pieces: Pieces
    tensors: Bytes  # in the safetensors format, named `DIRECTION.PARAMETER`


def check_installed(need: str) -> None:
    if not all(map(find_spec, ("torch", "safetensors", "sentencepiece"))):
        raise missing_extra(need, "neural")
