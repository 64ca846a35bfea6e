"""Weights files: `name value` lines, JSON and moses.ini. Read by content, written by suffix."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from hopefear.errors import InputError, line_error, quoted
from hopefear.nbest.names import UNNAMED, by_label, column_names
from hopefear.nbest.readers.numbers import feature_value, is_usable, to_number
from hopefear.nbest.weights import Weights
from hopefear.text.files import FilePath, read_blocks
from hopefear.text.output import write_text

Line = tuple[int, str]

_VERSION = 1  # of the settings
_SETTINGS, _SETTINGS_LINE = "hopefear settings", "# hopefear settings: "
_SECTION = re.compile(r"\s*\[([\w-]+)\]\s*(#.*)?")
_QUOTED_NAME = re.compile(r'("(?:[^"\\]|\\.)*")\s+(\S+)')
_LABELLED = re.compile(r"(\S+?)\s*[=:](?=\s|$)(.*)")
_PLAIN_NAME = re.compile(r'[^\s#"{\[|][^\s|]*(?<![=:])')
_TRAILING_COMMENT = re.compile(r"\s#(\s.*|[^\W\d][^\"]*)?$")


def read_weights(path: FilePath) -> Weights:
    source = str(path)
    lines = [line for block in read_blocks(path) for line in block.lines()]
    text = "\n".join(lines)
    notes = [line.removeprefix(_SETTINGS_LINE) for line in lines if line.startswith(_SETTINGS_LINE)]
    settings = _json(source, notes[0]) if notes else None
    if any(match and match[1] == "weight" for match in map(_SECTION.fullmatch, lines)):
        weights = _read_ini(source, lines)
    elif re.match(r'\s*(\{\s*["}]|\[\s*[-\d])', text):
        values = _json(source, text)
        settings = values.pop(_SETTINGS) if _has_settings(values) else None
        weights = weights_of(values, source)
    else:
        weights = _read_lines(source, enumerate(lines, 1))
    if not weights:
        raise InputError(f"{source} has no weights; expected `name value` lines")
    if settings is None:
        return weights
    if not isinstance(settings, dict) or settings.pop("version", None) != _VERSION:
        raise InputError(f"{source} has settings that this release cannot read; upgrade hopefear")
    return replace(weights, settings=settings)


def _has_settings(values: Any) -> bool:
    return isinstance(values, dict) and isinstance(values.get(_SETTINGS), dict)


def _json(source: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        problem = f"not JSON: {getattr(error, 'msg', error)}"
        raise line_error(source, getattr(error, "lineno", 1), problem) from None


def weights_of(values: Any, source: str = "the weights") -> Weights:
    """Take a mapping from names to numbers or lists of numbers, or bare numbers in order."""
    by_name: dict[str, float] = {}
    for label, value in (values if isinstance(values, Mapping) else {UNNAMED: values}).items():
        numbers = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
        if not all(map(is_usable, numbers)):
            raise InputError(f"{source}: {label} is {quoted(str(value))}, not a finite number")
        by_name.update(zip(column_names(str(label), len(numbers)), map(float, numbers)))
    return Weights(by_name, source)


def write_weights(weights: Mapping[str, float], path: FilePath) -> None:
    """Write JSON for `.json`, a Moses configuration for `.ini`, and `name value` lines otherwise.

    Numbers are written in full, so they read back bit for bit.
    """
    weights = weights if isinstance(weights, Weights) else weights_of(weights)
    suffixes = Path(path).name.lower().removesuffix(".gz").rsplit(".", 1)[1:]
    settings = {"version": _VERSION, **weights.settings} if weights.settings else None
    comment = f"{_SETTINGS_LINE}{json.dumps(settings)}\n" if settings else ""
    if suffixes == ["json"]:
        values = {**weights, _SETTINGS: settings} if settings else dict(weights)
        text = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
    elif suffixes == ["ini"]:
        text = comment + _ini_text(weights)
    else:
        text = comment + "".join(f"{_spelt(name)} {value!r}\n" for name, value in weights.items())
    write_text(path, text)


def _spelt(name: str) -> str:
    plain = _PLAIN_NAME.fullmatch(name) and to_number(name) is None
    return name if plain else json.dumps(name, ensure_ascii=False)


def _read_lines(source: str, lines: Iterable[Line]) -> Weights:
    values: dict[str, list[float]] = {}
    frozen, previous = set(), None
    for number, line in _without_comments(lines):
        if line.startswith("normalization ="):
            continue  # the last line of Z-MERT's parameters
        name, tokens, continues = _split_line(line)
        if name == previous == UNNAMED:
            continue  # the bounds that follow the weights in Moses' `init.opt`
        if not tokens:
            raise line_error(source, number, f"expected `name value` but found {quoted(line)}")
        # Moses' `.dense` files repeat a label, with one of its values on each line.
        if name in values and not (continues and name == previous):
            raise line_error(source, number, f"{name} has a weight already; keep one")
        what = f"the weight of {name}"
        values.setdefault(name, []).extend(
            feature_value(each, what, source, number, None) for each in tokens
        )
        if "|||" in line and "Fix" in line.split("|||")[1].split():
            frozen.add(name)
        previous = name
    columns = (name for label, own in values.items() for name in column_names(label, len(own)))
    return Weights(
        dict(zip(columns, chain.from_iterable(values.values()))), source, frozenset(frozen)
    )


def _without_comments(lines: Iterable[Line]) -> list[Line]:
    stripped = ((number, line.strip()) for number, line in lines)
    return [
        (number, line if line[0] == '"' else _TRAILING_COMMENT.sub("", line).rstrip())
        for number, line in stripped
        if line and line[0] != "#"
    ]


def _split_line(line: str) -> tuple[str, list[str], bool]:
    """Return a name, its values, and whether the next line may add to them."""
    tokens = line.split()
    if match := _QUOTED_NAME.fullmatch(line):
        try:
            return json.loads(match[1]), [match[2]], False
        except ValueError:
            return line, [], False
    if "|||" in line:
        name, _, settings = line.partition("|||")
        return name.strip(), settings.split()[:1], False
    if match := _LABELLED.fullmatch(line):
        return match[1], match[2].split(), True
    if all(to_number(token) is not None for token in tokens) and not (
        len(tokens) == 2 and tokens[0].isdigit()
    ):
        return UNNAMED, tokens, False
    if len(tokens) == 1:
        name, _, value = line.rpartition("=")
        return name, [value] if name else [], False
    # Words before the first number belong to the name.
    first = next((at for at in range(1, len(tokens)) if to_number(tokens[at]) is not None), -1)
    return " ".join(tokens[:first]), tokens[first:], False


def _sections(lines: list[str]) -> list[str | None]:
    """Return the section of each line; a heading belongs to none."""
    current, sections = None, []
    for line in lines:
        heading = _SECTION.fullmatch(line)
        current = heading[1] if heading else current
        sections.append(None if heading else current)
    return sections


def _read_ini(source: str, lines: list[str]) -> Weights:
    bodies: dict[str | None, list[Line]] = {"weight": [], "weight-file": [], "feature": []}
    for section, line in zip(_sections(lines), enumerate(lines, 1)):
        bodies.setdefault(section, []).append(line)
    by_name = dict(_read_lines(source, bodies["weight"]))
    for _, name in _without_comments(bodies["weight-file"]):
        sparse = Path(source).parent / name
        found = [line for block in read_blocks(sparse) for line in block.lines()]
        for key, value in _read_lines(str(sparse), enumerate(found, 1)).items():
            by_name.setdefault(key, value)
    config = [line for line in lines if not line.startswith(_SETTINGS_LINE)]
    frozen = _untuneable([line for _, line in _without_comments(bodies["feature"])], by_name)
    return Weights(by_name, source, frozen, "\n".join(config))


def _untuneable(feature_lines: list[str], names: Iterable[str]) -> frozenset[str]:
    groups, frozen = by_label(names), set()
    unnamed: dict[str, int] = {}
    for kind, *settings in map(str.split, feature_lines):
        options = dict(setting.partition("=")[::2] for setting in settings)
        if "name" not in options:
            unnamed[kind] = unnamed.get(kind, -1) + 1
        columns = groups.get(options.get("name") or f"{kind}{unnamed[kind]}", [])
        flags = options.get("tuneable-components", "").split(",")
        if options.get("tuneable", "").lower() in ("false", "no", "0"):
            flags = ["0"] * len(columns)
        frozen |= {
            name for name, flag in zip(columns, flags) if flag.lower() in ("false", "no", "0")
        }
    return frozenset(frozen)


def _ini_text(weights: Weights) -> str:
    """Copy the configuration that the weights came from, with a new `[weight]` section."""
    body = [
        f"{label}= {' '.join(repr(weights[name]) for name in names)}"
        if _spelt(label) == label
        else "\n".join(f"{_spelt(name)} {weights[name]!r}" for name in names)
        for label, names in by_label(weights).items()
    ]
    lines, kept = (weights.config or "[weight]").split("\n"), []
    for section, line in zip(_sections(lines), lines):
        if section != "weight" or not _without_comments([(0, line)]):
            kept.append(line)
        if (heading := _SECTION.fullmatch(line)) and heading[1] == "weight":
            kept, body = kept + body, []
    return "\n".join(kept) + "\n"
