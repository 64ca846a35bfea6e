"""Digests of all that a run's result depends on, by the role that each thing plays in it."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path

from hopefear.errors import listed
from hopefear.files.lines import is_path
from hopefear.files.segments import Segments

_HASHED_BYTES = 64 << 20


@dataclass
class ResumeKeys:
    digests: dict[str, str] = field(default_factory=dict)  # by role
    names: dict[str, str] = field(default_factory=dict)  # of the files in those roles
    # By path, for a decoder's command. It may make and remove files too, so these may come and go.
    files: dict[str, str] = field(default_factory=dict)
    # Format 1 went by the names of files, so only their order shows their roles.
    format_1: Callable[[], Mapping[str, str]] = dict
    format_1_doubt: Callable[[], str | None] = lambda: None  # why even equal digests do not do

    def add(self, role: str, *parts: object) -> None:
        self.digests[role] = digest(*map(_without_defaults, parts))

    def add_text(self, role: str, text: Segments) -> None:
        spans = text.texts.starts.tobytes(), text.texts.ends.tobytes()
        self.add(role, text.texts.data[:], *spans, text.ids)
        self.add_name(role, text.source)

    def add_references(self, role: str, sets: Sequence[Segments]) -> None:
        for number, each in enumerate(sets, 1):
            self.add_text(f"{role} {number}", each)

    def add_input(self, role: str, value: object) -> None:
        """Take a path, or what stands for the file in memory."""
        if is_path(value):
            self.digests[role] = digest_of_path(Path(value))
            self.add_name(role, value)
        elif value is not None:
            self.add(role, value)

    def add_name(self, role: str, name: object) -> None:
        if os.path.exists(str(name)):  # noqa: PTH110  (it takes any string)
            self.names[role] = str(name)

    def change_since(self, digests: Mapping[str, str], files: Mapping[str, str]) -> str | None:
        roles = _differing(digests, self.digests)
        changed = [f"{x} in {self.names[x]}" if x in self.names else x for x in roles]
        changed += [name for name, found in self.files.items() if files.get(name, found) != found]
        return f"{listed(changed)} changed" if changed else None

    def change_since_format_1(self, digests: Mapping[str, str]) -> str | None:
        now = self.format_1()
        named = {name: found for name, found in self.files.items() if name in digests}
        if changed := _differing(digests, {**now, **named}):
            return f"{listed(changed)} changed"
        moved = [x for x, y in zip(now, [x for x in digests if x in now]) if x != y]
        return f"the roles of {listed(moved)} changed" if moved else None


def _without_defaults(value: object) -> object:
    """Leave out options at their defaults, so that adding one keeps checkpoints valid."""
    if isinstance(value, tuple):
        return tuple(map(_without_defaults, value))
    if not is_dataclass(value):
        return value
    given = [(x.name, getattr(value, x.name), x.default) for x in fields(value) if x.repr]
    ordered = sorted(given, key=str)
    return {name: _without_defaults(x) for name, x, usual in ordered if repr(x) != repr(usual)}


def _differing(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [name for name in {**now, **before} if before.get(name) != now.get(name)]


def digest(*parts: object) -> str:
    """Of bytes, or of values whose `repr` says all about them."""
    found = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        found.update(b"%d " % len(data))
        found.update(data)
    return found.hexdigest()[:24]


def digest_of_path(path: Path) -> str:
    """Go by content, but for a folder or a huge file by sizes and times."""
    if not (path.is_file() or path.is_dir()):
        return os.urandom(12).hex()  # a pipe may bring anything
    if path.is_file() and path.stat().st_size <= _HASHED_BYTES:
        return digest(path.read_bytes())
    files = sorted(each for each in [path, *path.glob("*")] if each.is_file())
    return digest([(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in files])
