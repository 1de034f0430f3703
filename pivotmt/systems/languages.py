"""The two ends of a system: how its input becomes tokens, and its tokens become text."""

from dataclasses import dataclass

from pivotmt.storage import stored
from pivotmt.text.restorer import Restorer
from pivotmt.text.tokenizer import Tokenizer


@stored("text-processing", part=True)
@dataclass(frozen=True, eq=False)
class TextProcessing:
    source: Tokenizer
    target: Tokenizer
    restorer: Restorer
