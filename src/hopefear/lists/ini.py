"""The structure of a moses.ini: sections, comments and feature functions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

Line = tuple[int, str]

SECTION = re.compile(r"\s*\[([\w-]+)\]\s*(#.*)?")
_TRAILING_COMMENT = re.compile(r"\s#(\s.*|[^\W\d][^\"]*)?$")
# A value runs up to the next option, so a path may hold spaces.
_OPTION = re.compile(r"([\w-]+)=(.*?)(?=\s+[\w-]+=|$)")


class FeatureFunction(NamedTuple):
    line: int
    kind: str
    name: str
    options: dict[str, str]


def without_comments(lines: Iterable[Line]) -> list[Line]:
    stripped = ((number, line.strip()) for number, line in lines)
    return [
        (number, line if line[0] == '"' else _TRAILING_COMMENT.sub("", line).rstrip())
        for number, line in stripped
        if line and line[0] != "#"
    ]


def section_bodies(lines: list[str]) -> defaultdict[str, list[Line]]:
    """The lines of each section. A heading with none, such as `[drop-unknown]`, is a key too."""
    bodies: defaultdict[str, list[Line]] = defaultdict(list)
    body: list[Line] = []  # what stands above the first heading is dropped
    for number, line in enumerate(lines, 1):
        if heading := SECTION.fullmatch(line):
            body = bodies[heading[1]]
        else:
            body += without_comments([(number, line)])
    return bodies


def feature_functions(lines: Iterable[Line]) -> list[FeatureFunction]:
    """Those without a name are numbered within their kind, as Moses does."""
    unnamed: Counter[str] = Counter()
    functions = []
    for number, line in lines:
        kind = line.split()[0]
        options = dict(_OPTION.findall(line))
        name = options.get("name") or f"{kind}{unnamed[kind]}"
        unnamed[kind] += "name" not in options
        functions.append(FeatureFunction(number, kind, name, options))
    return functions
