"""A hierarchical system as a model, once its configuration has been read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hopefear.errors import InputError, listed, warn
from hopefear.lists.weight_files import read_weights
from hopefear.lists.weights import Weights
from hopefear.models.foreign.configuration import INSTEAD, Configuration
from hopefear.models.foreign.grammars import UnnamedScores, read_grammars
from hopefear.models.layout import Feature
from hopefear.models.model import Model, build_model
from hopefear.runtime.parallel import Workers


@dataclass
class HieroSystem(Configuration):
    grammars: list[tuple[Path, UnnamedScores]] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)
    weight_file: Path | None = None

    def model(self, weights: Weights | None, workers: Workers) -> Model:
        path = self.path
        if not self.grammars:
            raise InputError(f"{path} names no grammar; give files or a folder with --grammar")
        stored = read_weights(self.weight_file) if self.weight_file and not weights else {}
        given = weights or {**stored, **self.weights}
        if not given:
            raise InputError(f"{path} has no weights; give them with --weights")
        word_models = self.word_models(workers)
        rules = read_grammars(self.grammars, workers)
        features = [Feature(name, "score", at) for at, name in enumerate(rules.names)]
        features += self.features
        if len({each.name for each in features}) < len(features):
            raise InputError(f"{path}: a rule's score has the name of another feature; {INSTEAD}")
        model = build_model(rules, word_models, features, self._fitted(given, features))
        return replace(model, kind="hiero", search={"table_limit": 0} | self.search)

    def add_grammars(self, paths: Sequence[Path]) -> None:
        """Files in cdec's format, or folders of them."""
        for path in paths:
            found = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
            scores = UnnamedScores("PhraseModel_", 1.0, counts_named=True)
            self.grammars += [(file, scores) for file in found]

    def _fitted(self, given: Mapping[str, float], features: list[Feature]) -> Weights:
        """Both decoders take a missing weight for zero."""
        weights = {each.name: given.get(each.name, 0.0) for each in features}
        if unused := [name for name, value in given.items() if value and name not in weights]:
            warn(f"{self.path}: no feature has the weight {listed(unused)}")
        return Weights(weights)
