"""All that a run of `train` is to do, whatever its corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hopefear.models.folder import UNFINISHED
from hopefear.options.alignment import AlignerOptions
from hopefear.options.tuning import LoopOptions
from hopefear.options.types import FilePath, WeightsLike
from hopefear.training.recipe import Recipe
from hopefear.training.sparse_settings import SparseSettings
from hopefear.tuning.learning import Request
from hopefear.tuning.work_folder import WorkFolder


@dataclass(frozen=True)
class Plan:
    folder: Path
    export: FilePath | None
    init: WeightsLike | None  # as it was given; `request` has the weights
    method: str
    recipe: Recipe
    aligner: AlignerOptions
    search: dict[str, Any]  # decoding options, which become the model's defaults
    loop: LoopOptions
    has_rounds: bool  # the user gave their number
    request: Request
    templates: list[str]  # of sparse features that the n-best learner tunes
    whole_corpus: SparseSettings | None  # how sparse weights are learnt from it, if they are
    neural_minutes: float | None  # None: no networks

    @property
    def work(self) -> WorkFolder:
        return WorkFolder(self.folder / UNFINISHED)
