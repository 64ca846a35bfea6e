"""Weights files: `name value` lines, JSON and moses.ini. Read by content, written by suffix."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextvars import Context
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from hopefear.errors import InputError, line_error, quoted
from hopefear.files.decimals import is_number, to_number
from hopefear.files.dialects import Header, cells_of, possible_headers
from hopefear.files.fields import find_field, parse_json
from hopefear.files.lines import Block, is_path, read_whole
from hopefear.files.output import write_text
from hopefear.lists.ini import SECTION, Line, feature_functions, section_bodies, without_comments
from hopefear.lists.names import TOTAL_CAPTIONS, UNNAMED, by_label, column_names
from hopefear.lists.numbers import feature_value, is_surely_decimal_comma, is_usable
from hopefear.lists.weights import Weights
from hopefear.options.types import FilePath, WeightsLike

_VERSIONS = (1, 2)  # of the settings
# A release that knows only version 1 would pass over these, and choose other candidates.
_OF_VERSION_2 = (
    "categorical",
    "format",
    "normalize",
    "conventions",
    "pretrained",
    "fusion",
    "functions",
)
_SETTINGS, _SETTINGS_LINE = "hopefear settings", "# hopefear settings: "
_FALSE = ("false", "no", "0")  # as Moses spells it
_QUOTED_NAME = re.compile(r'("(?:[^"\\]|\\.)*")\s+(\S+)')
_LABELLED = re.compile(r"(\S+?)\s*[=:](?=\s|$)(.*)")
_HEADER = re.compile(r"\W*(name|feature)s?\W+(value|weight)s?\W*", re.IGNORECASE)
_CELL_MARK = re.compile('[,;"]')
# The comma in `lm=0,5` is a decimal one.
_MARK_AFTER_NAME = re.compile(r'(?!\S*=[-−]?\d+,\d+$)(?:"[^"]*"|[^\s,;]+) *([\t,;])')
_NAME_CELL = re.compile(r'[^\s\d"#]\S*(?<![=:])')
_PLAIN_NAME = re.compile(r'[^\s#"{\[|][^\s|]*(?<![=:])')


def load_weights(weights: WeightsLike) -> Weights:
    if is_path(weights):
        return read_weights(weights)
    return weights if isinstance(weights, Weights) else weights_of(weights)


def read_weights(path: FilePath) -> Weights:
    # We write weights as UTF-8, whatever `--encoding` says of the other files.
    return parse_weights(str(path), Context().run(read_whole, path).lines())


def parse_weights(source: str, lines: list[str]) -> Weights:
    text = "\n".join(lines)
    notes = [line.removeprefix(_SETTINGS_LINE) for line in lines if line.startswith(_SETTINGS_LINE)]
    settings = parse_json(source, 1, notes[0]) if notes else None
    if any(match and match[1] == "weight" for match in map(SECTION.fullmatch, lines)):
        weights = _read_ini(source, lines)
    elif re.match(r'\s*(\{\s*["}]|\[\s*[-\d])', text):
        values = parse_json(source, 1, text)
        has_settings = isinstance(values, dict) and isinstance(values.get(_SETTINGS), dict)
        settings = values.pop(_SETTINGS) if has_settings else None
        weights = weights_of(values, source)
    else:
        weights = _read_lines(source, _out_of_table(Block(source, 1, f"{text}\n".encode())))
        if _ends_in_total(weights, lines):
            weights = replace(weights, by_name=dict(list(weights.items())[:-1]))
    if not weights:
        raise InputError(f"{source} has no weights; expected `name value` lines")
    if settings is None:
        return weights
    if not isinstance(settings, dict) or settings.pop("version", None) not in _VERSIONS:
        raise InputError(f"{source} has settings that this release cannot read; upgrade hopefear")
    return replace(weights, settings=settings)


def weights_of(values: Any, source: str = "the weights") -> Weights:
    """Take a mapping from names to numbers or lists of numbers, or bare numbers in order."""
    by_name: dict[str, float] = {}
    for label, value in (values if isinstance(values, Mapping) else {UNNAMED: values}).items():
        numbers = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
        numbers = [to_number(x) if isinstance(x, str) else x for x in numbers]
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
    version = _VERSIONS[any(name in weights.settings for name in _OF_VERSION_2)]
    settings = {"version": version, **weights.settings} if weights.settings else None
    comment = f"{_SETTINGS_LINE}{json.dumps(settings)}\n" if settings else ""
    if suffixes == ["json"]:
        values = {**weights, _SETTINGS: settings} if settings else dict(weights)
        text = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
    elif suffixes == ["ini"]:
        text = comment + _ini_text(weights)
    else:
        text = comment + weight_lines(weights)
    write_text(path, text)


def weight_lines(weights: Mapping[str, float]) -> str:
    return "".join(f"{_spelt(name)} {value!r}\n" for name, value in weights.items())


def _spelt(name: str) -> str:
    plain = _PLAIN_NAME.fullmatch(name) and to_number(name) is None
    return name if plain else json.dumps(name, ensure_ascii=False)


def _out_of_table(block: Block) -> Iterator[Line]:
    """Turn a spreadsheet's rows into `name value` lines, and drop its header and any title."""
    headers = [x for x in possible_headers(block) if _columns(x) or _HEADER.fullmatch(x.text)]
    header = max(reversed(headers), key=lambda x: bool(_columns(x)), default=None)
    block = block.from_line(header.line + 1 if header else 1)
    columns = _columns(header) if header else []
    for number, line in enumerate(block.lines(), block.first_line):
        # Without a header each line stands alone, since typed ones may follow a spreadsheet's.
        mark = _MARK_AFTER_NAME.match(line)
        delimiter = header.delimiter if header and columns else mark[1] if mark else " "
        cells = cells_of(line, delimiter) if columns or _CELL_MARK.search(line) else []
        filled = list(filter(None, cells))
        if columns and max(columns) < len(cells) and cells[columns[0]] and line[0] != "#":
            line = _weight_line(block.source, number, *(cells[at] for at in columns))
        elif len(filled) == 2 and _starts_with_name(line, filled[0]) and is_number(filled[1]):
            line = _weight_line(block.source, number, *filled)
        yield number, line.strip(",;")


def _ends_in_total(weights: Weights, lines: list[str]) -> bool:
    """Whether the last row is a table's sum. In `name value` lines, `total` is a feature."""
    if len(weights) < 2 or (name := list(weights)[-1]).strip(" :").lower() not in TOTAL_CAPTIONS:
        return False
    *above, total = weights.values()
    rows = (line for _, line in without_comments(enumerate(lines)) if re.search("[\t,;]", line))
    # A spreadsheet saves numbers rounded as it shows them, which is to two places or more.
    rounding = 0.5 * 10.0 ** min(int(Decimal(repr(total)).as_tuple().exponent), -2)
    is_sum = math.isclose(total, sum(above), abs_tol=rounding * len(weights))
    return is_sum and any(name in row for row in rows)


def _columns(header: Header) -> list[int]:
    """Those of the names and of the values, if the header has both."""
    found = [find_field(header.names, x) for x in (("name", "feature"), ("weight", "value"))]
    is_header = all(found) and not header.text.startswith("#")
    return [header.names.index(name) for name in found if name] if is_header else []


def _starts_with_name(line: str, name: str) -> bool:
    if line.startswith(f'"{name}"'):
        return "\\" not in name  # which would be an escape, as in JSON
    return line.startswith(name) and bool(_NAME_CELL.fullmatch(name))


def _weight_line(source: str, number: int, name: str, value: str) -> str:
    if is_surely_decimal_comma(value):
        value = value.replace(".", "").replace(",", ".")
    return f"{json.dumps(name)} {_weight(source, number, name, value)!r}"


def _weight(source: str, number: int, name: str, text: str) -> float:
    return feature_value(text, f"the weight of {name}", source, number, None)


def _read_lines(source: str, lines: Iterable[Line]) -> Weights:
    values: dict[str, list[float]] = {}
    frozen, previous = set(), None
    for number, line in without_comments(lines):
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
        values.setdefault(name, []).extend(_weight(source, number, name, each) for each in tokens)
        if "|||" in line and "Fix" in line.split("|||")[1].split():
            frozen.add(name)
        previous = name
    columns = (name for label in values for name in column_names(label, len(values[label])))
    by_column = dict(zip(columns, chain.from_iterable(values.values())))
    return Weights(by_column, source, frozenset(frozen))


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
    is_numbered = len(tokens) == 2 and tokens[0].isdigit()
    if all(to_number(token) is not None for token in tokens) and not is_numbered:
        return UNNAMED, tokens, False
    if len(tokens) == 1:
        name, _, value = line.rpartition("=")
        return name, [value] if name else [], False
    # Words before the first number belong to the name.
    first = next((at for at in range(1, len(tokens)) if to_number(tokens[at]) is not None), -1)
    return " ".join(tokens[:first]), tokens[first:], False


def _read_ini(source: str, lines: list[str]) -> Weights:
    bodies = section_bodies(lines)
    by_name = dict(_read_lines(source, bodies["weight"]))
    for _, name in bodies["weight-file"]:
        sparse = Path(source).parent / name
        found = read_whole(sparse).lines()
        for key, value in _read_lines(str(sparse), enumerate(found, 1)).items():
            by_name.setdefault(key, value)
    config = [line for line in lines if not line.startswith(_SETTINGS_LINE)]
    return Weights(by_name, source, _untuneable(bodies["feature"], by_name), "\n".join(config))


def _untuneable(lines: list[Line], names: Iterable[str]) -> frozenset[str]:
    groups, frozen = by_label(names), set()
    for _, _, label, options in feature_functions(lines):
        columns = groups.get(label, [])
        flags = options.get("tuneable-components", "").lower().split(",")
        frozen |= {name for name, flag in zip(columns, flags) if flag in _FALSE}
        if options.get("tuneable", "").lower() in _FALSE:
            frozen.update(columns)
    return frozenset(frozen)


def _ini_text(weights: Weights) -> str:
    """Copy the configuration that the weights came from, and change the lines that differ."""
    lines = (weights.config or "[weight]").split("\n")
    groups = by_label(weights)
    given = _read_lines(weights.source, section_bodies(lines)["weight"])
    changed = {
        label: f"{label}= {' '.join(repr(weights[name]) for name in names)}"
        if _spelt(label) == label
        else "\n".join(f"{_spelt(name)} {weights[name]!r}" for name in names)
        for label, names in groups.items()
        if any(given.get(name) != weights[name] for name in names)
    }
    unchanged, kept, end, in_weights = groups.keys() - changed.keys(), [], 0, False
    for line in lines:
        if heading := SECTION.fullmatch(line):
            in_weights = heading[1] == "weight"
        if in_weights and not heading and (content := without_comments([(0, line)])):
            label = _split_line(content[0][1])[0]
            if label in unchanged or label in changed:
                kept.append(changed.pop(label, line))
            end = len(kept)
        else:
            kept.append(line)
            end = len(kept) if heading and in_weights else end
    return "\n".join([*kept[:end], *changed.values(), *kept[end:]]) + "\n"
