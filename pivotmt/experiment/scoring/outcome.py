"""What one system of an experiment did."""

from dataclasses import dataclass
from typing import Any

from pivotmt.experiment.data.texts import Bitext


@dataclass
class Outcome:
    facts: dict[str, Any]  # its entry in results.json
    test: Bitext | None
    lines: list[str]  # its translation of the test set

    @property
    def references(self) -> list[str]:
        return self.test.target.lines if self.test and self.test.target else []

    @property
    def is_trial(self) -> bool:
        """The systems of an ablation have no saved model, and sections of their own in the report."""
        return self.facts["kind"] in ("ablation", "in-domain")

    @property
    def is_leg(self) -> bool:
        """Legs translate part of the way; every other kind of system goes from the source to the target."""
        return self.facts["kind"] == "leg"
