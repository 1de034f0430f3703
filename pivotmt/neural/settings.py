"""The settings of conf/neural."""

from dataclasses import dataclass
from typing import Literal

from pivotmt.settings import require

Kind = Literal["forward", "backward", "inverse"]


@dataclass(frozen=True)
class NeuralSettings:
    models: tuple[Kind, ...]
    embedding: int
    hidden: int
    epochs: int

    def __post_init__(self) -> None:
        for name in ("embedding", "hidden", "epochs"):
            require(getattr(self, name) > 0, f"neural.{name}", getattr(self, name), "above 0")
