"""The text that a model is tuned on."""

from collections.abc import Sequence
from dataclasses import dataclass

from pivotmt.errors import InputError
from pivotmt.storage import stored


@stored("dev-set")
@dataclass(frozen=True, eq=False)
class DevSet:
    source_lines: Sequence[str]
    references: Sequence[Sequence[str]]  # a list of lines for each set of references
    sets_style: bool = True  # the references are the user's, so output follows their spacing, capitals and apostrophes

    def __post_init__(self) -> None:
        counts = [len(lines) for lines in (self.source_lines, *self.references)]
        if len(counts) < 2 or len(set(counts)) > 1:
            raise InputError(f"a dev set needs a source and references of one length, not of {counts} lines")

    def select(self, rows: Sequence[int]) -> "DevSet":
        source, *references = ([lines[row] for row in rows] for lines in (self.source_lines, *self.references))
        return DevSet(source, references, self.sets_style)
