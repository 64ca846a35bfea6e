"""What the first pass knows about any sentence, even one that it cannot derive."""

from collections.abc import Container, Sequence

from hopefear.models.model import Model
from hopefear.runtime.arrays import Floats
from hopefear.search.second_pass.ranking import Passage


def further_columns(
    model: Model, passages: Sequence[Passage], names: Container[str]
) -> dict[str, Floats]:
    return {}
