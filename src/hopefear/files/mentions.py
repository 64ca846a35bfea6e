"""The files that a shell command or another toolkit's configuration names."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from string import Template

_CONFIGURATIONS = (".ini", ".config", ".cfg", ".conf", ".yml", ".yaml")
_LARGEST_CONFIGURATION = 1 << 20
# A value runs up to the next option, so a path may hold spaces.
_VALUE = re.compile(r"[=:]\s*(.*?)(?=\s+[\w-]+=|$)")
_WORD = re.compile(r"""[^\s=:,"'`\[\]]+""")
_NUMBER = re.compile(r"[-+.0-9e]*")
_NO_FILE = re.compile(r"^\s*(#.*|\[[\w-]+\]|[\w-]+\s*(?=[=:]))")  # a comment, a heading or a key


def named_by_command(command: str) -> tuple[list[Path], list[Path]]:
    """What it may read, with what its configurations name; and what it redirects output to."""
    words = list(_shell_words(command))
    written = _existing([word for word, is_target in words if is_target])
    names = [x for word, _ in words for x in (word, word.rpartition("=")[2], *_WORD.findall(word))]
    read = [path for path in _existing(names) if path not in written]
    read += [x for path in read if path.suffix in _CONFIGURATIONS for x in named_by_file(path)]
    return read, [path for path in written if path.is_file()]


def named_by_file(path: Path) -> list[Path]:
    if not path.is_file() or path.stat().st_size > _LARGEST_CONFIGURATION:
        return []
    return named_by_configuration(path.read_text("utf-8", "replace"), path.parent)


def named_by_configuration(text: str, folder: Path) -> list[Path]:
    """Paths start at the current folder or at `folder`, and may leave out `.gz`."""
    lines = [_NO_FILE.sub("", line).strip() for line in text.splitlines()]
    names = [x for line in lines for x in (line, *_VALUE.findall(line), *_WORD.findall(line))]
    paths = [
        f"{start / name}{suffix}"
        for name in dict.fromkeys(names)
        if not _NUMBER.fullmatch(name)
        for start in (Path(), folder)
        for suffix in ("", ".gz")
    ]
    return [path for path in _existing(paths) if path.is_file()]


def _shell_words(command: str) -> Iterator[tuple[str, bool]]:
    """Each word, and whether output is redirected to it. A quoted word may itself be a command."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();<>|&`")
    lexer.whitespace_split, lexer.commenters, before = True, "", ""
    with suppress(ValueError):  # an unclosed quote
        for word in lexer:
            expanded = Template(word).safe_substitute(os.environ, PWD=Path.cwd())
            yield os.path.expanduser(expanded), before.endswith(">")  # noqa: PTH111
            if word != command and " " in word:
                yield from _shell_words(word)
            before = word


def _existing(names: list[str]) -> list[Path]:
    return list(dict.fromkeys(Path(name) for name in names if os.path.exists(name)))  # noqa: PTH110
