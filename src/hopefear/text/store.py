"""Many strings in one buffer, where kernels can read them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from mmap import mmap
from typing import Any, Self

import numpy as np

from hopefear.errors import InputError, quoted
from hopefear.runtime import storage
from hopefear.runtime.arrays import Bytes, Hashes, Ints, starts_of
from hopefear.runtime.hashing import EMPTY_HASH, add_symbol, number_distinct
from hopefear.runtime.kernel import kernel

_PIECE_BYTES = 1 << 24


@dataclass(frozen=True)
class Texts:
    """Text t is data[starts[t]:ends[t]], which is valid UTF-8."""

    data: bytes | mmap
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        buffer = BytesIO()
        try:
            bounds = starts_of(np.fromiter(map(buffer.write, map(str.encode, strings)), np.int64))
        except UnicodeEncodeError as error:
            raise InputError(f"{quoted(error.object)} holds half of a surrogate pair") from None
        return cls.between(buffer.getvalue(), bounds)

    @classmethod
    def checked(cls, values: Iterable[Any], name: str) -> Self:
        """Take a user's strings, which messages call `name`."""
        texts = list(values)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                kind = type(text).__name__
                raise InputError(f"{name} must be strings, but item {index} is {kind}")
        return cls.of(texts)

    @classmethod
    def between(cls, data: bytes, bounds: Ints) -> Self:
        """Texts that lie end to end."""
        return cls(data, bounds[:-1], bounds[1:])

    @classmethod
    def of_bytes(cls, encoded: Sequence[bytes]) -> Self:
        bounds = starts_of(np.fromiter(map(len, encoded), np.int64, len(encoded)))
        return cls.between(b"".join(encoded), bounds)

    @classmethod
    def of_lines(cls, data: bytes) -> Self:
        """View the lines of `data`, each of which ends in a line feed."""
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        return cls(data, np.append(0, ends + 1)[:-1], ends)

    @classmethod
    def of_typed_lines(cls, data: bytes) -> Self:
        """As `of_lines`, where a carriage return before the line feed is no part of the text."""
        return cls.of_lines(data.replace(b"\r\n", b"\n"))

    @classmethod
    def joined(cls, parts: Sequence["Texts"], on_disk: bool = False) -> Self:
        """With `on_disk`, a large result goes there, and then cannot be sent to a cluster."""
        buffers = [part.data for part in parts]
        shifts = starts_of(list(map(len, buffers)))
        return cls(
            storage.joined_bytes(buffers) if on_disk else b"".join(buffers),
            storage.joined([part.starts + shift for part, shift in zip(parts, shifts)]),
            storage.joined([part.ends + shift for part, shift in zip(parts, shifts)]),
        )

    @property
    def array(self) -> Bytes:
        return np.frombuffer(self.data, np.uint8)

    @property
    def sizes(self) -> Ints:
        return self.ends - self.starts

    def pieces(self) -> Iterator[bytes]:
        """The whole buffer, a part at a time. A character may be cut in two."""
        return (self.data[at : at + _PIECE_BYTES] for at in range(0, len(self.data), _PIECE_BYTES))

    def take(self, rows: Ints | slice) -> "Texts":
        starts, ends = (np.ascontiguousarray(ends[rows]) for ends in (self.starts, self.ends))
        return Texts(self.data, starts, ends)

    def sample(self, size: int) -> "Texts":
        """At most `size` texts, evenly spaced."""
        return self.take(slice(None, None, 1 + len(self) // size))

    def cut(self, texts_per_part: int) -> list["Texts"]:
        """In parts with buffers of their own, which can go to other processes."""
        firsts = range(0, len(self) or 1, texts_per_part)
        return [self.take(slice(at, at + texts_per_part)).compacted() for at in firsts]

    def compacted(self) -> "Texts":
        """The same texts in a buffer of their own, so that the old one can be freed."""
        bounds = starts_of(self.sizes)
        data = np.empty(bounds[-1], np.uint8)
        _copy_spans(self.array, self.starts, bounds, data)
        return Texts.between(data.tobytes(), bounds)

    def encoded(self) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist())]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> str:
        return self.data[self.starts[row] : self.ends[row]].decode()

    def __iter__(self) -> Iterator[str]:
        return map(bytes.decode, self.encoded())

    def hashes(self) -> Hashes:
        keys = np.empty(len(self), np.uint64)
        _hash_spans(self.array, self.starts, self.ends, keys)
        return keys

    def distinct(self) -> tuple[Ints, list[str]]:
        """Number the texts in order of first appearance, and list the distinct ones."""
        numbers, firsts = number_distinct(self.hashes())
        return numbers, list(self.take(firsts))


@kernel
def _hash_spans(data: Bytes, starts: Ints, ends: Ints, keys: Hashes) -> None:
    for row in range(len(keys)):
        key = EMPTY_HASH
        for byte in data[starts[row] : ends[row]]:
            key = add_symbol(key, byte)
        keys[row] = key


@kernel
def _copy_spans(data: Bytes, starts: Ints, bounds: Ints, copies: Bytes) -> None:
    for row in range(len(starts)):
        text, copy = data[starts[row] :], copies[bounds[row] : bounds[row + 1]]
        for at in range(len(copy)):
            copy[at] = text[at]
