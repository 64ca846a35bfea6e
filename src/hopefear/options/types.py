"""The forms in which Python callers may pass files, texts and weights."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

FilePath = str | PathLike[str]
Lines = FilePath | Iterable[str]
Hypotheses = Lines | Mapping[Any, str]
References = FilePath | Iterable[Any] | Mapping[Any, Any]
Run = FilePath | Iterable[Any] | Mapping[Any, Any]
Nbest = FilePath | Iterable[Any] | Mapping[Any, Any]
WeightsLike = FilePath | Mapping[str, Any] | Iterable[float]
Terms = FilePath | Mapping[str, str] | Iterable[tuple[str, str]]
Encodings = str | Iterable[str] | Mapping[Any, str] | None
Columns = Sequence[str | int] | None
MetricFunction = Callable[..., Any]
