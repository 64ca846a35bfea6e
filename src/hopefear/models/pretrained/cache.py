"""Numbers and digests kept between runs, under hashes of what they were computed from."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from hopefear.errors import warn
from hopefear.runtime.compiling.cache import cache_folder

_KEYS_AT_A_TIME = 900  # SQLite limits a query's parameters
_SECONDS_TO_WAIT = 60  # for another process that is writing


def key_of(*parts: object) -> bytes:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).digest()


class Cache:
    """A table from keys to values. If its file cannot be used, it is empty and keeps nothing."""

    def __init__(self, name: str) -> None:
        self.path = cache_folder() / "scores" / f"{name}.sqlite"
        self._is_usable = True

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        found: dict[bytes, Any] = {}
        with self._opened() as database:
            for first in range(0, len(keys), _KEYS_AT_A_TIME):
                some = keys[first : first + _KEYS_AT_A_TIME]
                query = f"SELECT * FROM kept WHERE key IN ({','.join('?' * len(some))})"
                found.update(database.execute(query, some))
        return found

    def put(self, pairs: Iterable[tuple[bytes, Any]]) -> None:
        with self._opened() as database:
            database.executemany("INSERT OR IGNORE INTO kept VALUES (?, ?)", pairs)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            database = self._connect()
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
            database = self._connect()
        try:
            with closing(database), database:
                yield database
        except sqlite3.Error as error:
            self._give_up(error)

    def _connect(self) -> sqlite3.Connection:
        if self._is_usable:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self.path if self._is_usable else ":memory:", _SECONDS_TO_WAIT)
        try:
            database.execute(
                "CREATE TABLE IF NOT EXISTS kept (key PRIMARY KEY, value) WITHOUT ROWID"
            )
        except sqlite3.Error:
            database.close()
            raise
        return database

    def _give_up(self, error: Exception) -> None:
        self._is_usable = False
        warn(f"scores are not cached in {self.path} ({error}); delete it, or set $HOPEFEAR_CACHE")
