"""What a run of `tune` reads and writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hopefear.files.clashes import OutputFolder, check_outputs
from hopefear.files.mentions import named_by_configuration
from hopefear.lists.weights import Weights
from hopefear.options.types import FilePath


class RunFiles(NamedTuple):
    inputs: Sequence[object]
    init: object
    output: FilePath | None
    report: FilePath | None

    def check(
        self, init: Weights | None, inputs: object = (), folders: Sequence[OutputFolder] = ()
    ) -> None:
        """`init` is as it was read. A decoder adds further `inputs`, and `folders`."""
        read = [*self.inputs, self.init, named_by(init), inputs]
        check_outputs(read, [self.output, self.report], folders)


def named_by(weights: Weights | None) -> list[Path]:
    """The files of the moses.ini that they came from."""
    if weights is None:
        return []
    return named_by_configuration(weights.config, Path(weights.source).parent)
