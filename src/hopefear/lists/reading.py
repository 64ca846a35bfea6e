"""How to read n-best lists: the options that `tune`, `rerank` and `export` share."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from hopefear.lists.names import label_of
from hopefear.lists.weights import Weights
from hopefear.options.lists import FeatureOptions, FormatOptions


class ReaderOptions(FormatOptions, FeatureOptions):
    """The caller's options, and what the verbs add to them."""

    ignore: Sequence[str] = ()  # fields that are never features
    scoring: Mapping[str, Any] = field(default_factory=dict)  # the metric's options, for consensus
    # The same for a consensus that names its metric, by that name.
    conventions: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    output: str | None = None  # the layout that `rerank` writes by default
    # If given, a reader may drop candidates that cannot win under these weights.
    winners_under: Mapping[str, float] | None = field(default=None, repr=False)
    # The tokeniser's flags that apply to the text before a language model scores it.
    lm_text: Sequence[str] = field(default=(), repr=False)
    # By feature, the `hf:` name of its model with the revision; and what `--source` gave.
    pretrained: Mapping[str, str] = field(default_factory=dict, repr=False)
    sources: Any = field(default=None, repr=False)
    # A field that these name is a feature, whatever its name suggests.
    weights: Weights | None = field(default=None, repr=False)
    has_ids: bool | None = field(default=None, repr=False)  # as `--keyed`, for systems' outputs
    is_one_list: bool = field(default=False, repr=False)  # whatever ids the records have
    tunes: bool = field(default=False, repr=False)  # what `add` leaves open will be tuned
    reranks: bool = field(default=False, repr=False)  # the weights are final

    def is_zero_if_absent(self, name: str) -> bool:
        label = label_of(name)
        return any(x in (name, label) or fnmatchcase(label, x) for x in self.zero_if_absent)

    def asks_for(self, feature: str) -> bool:
        """Whether the weights or the options name this feature."""
        return feature.lower() in self._weighted or feature in (self.fields or ())

    def was_dense(self, name: str) -> bool:
        """Whether every candidate had this feature when the weights were tuned."""
        return name.lower() in self._tuned_with["requires"]

    def was_sparse(self, name: str) -> bool:
        is_score = self.was_dense(name) or name.lower() in self._tuned_with["optional"]
        return self._knows_features and name.lower() in self._weighted and not is_score

    def is_unused(self, name: str) -> bool:
        """Whether tuned weights leave out this field, so that its gaps do not matter."""
        return self._knows_features and name.lower() not in self._weighted

    def weighted_values(self, name: str) -> Mapping[str, int]:
        """The values of a categorical field that have a weight, numbered."""
        if name not in self._values:
            prefix = f"{name}="
            values = (x.removeprefix(prefix) for x in self.weights or () if x.startswith(prefix))
            self._values[name] = {value: at for at, value in enumerate(values)}
        return self._values[name]

    @cached_property
    def weighted_fields(self) -> frozenset[str]:
        """The categorical fields of weights that were written by hand, such as `system=A 1`."""
        if self.weights is None or "requires" in self.weights.settings:
            return frozenset()
        return frozenset(name.partition("=")[0] for name in self.weights if "=" in name)

    @cached_property
    def _values(self) -> dict[str, dict[str, int]]:
        return {}

    @property
    def _knows_features(self) -> bool:
        return self.reranks and self.weights is not None and "requires" in self.weights.settings

    @cached_property
    def _weighted(self) -> frozenset[str]:
        return frozenset(map(str.lower, self.weights or ()))

    @cached_property
    def _tuned_with(self) -> dict[str, frozenset[str]]:
        settings = self.weights.settings if self.weights else {}
        return {x: frozenset(map(str.lower, settings.get(x, ()))) for x in ("requires", "optional")}
