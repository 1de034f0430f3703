"""The two ends of a system: how its input becomes tokens, and its tokens become text."""

from collections.abc import Sequence
from dataclasses import dataclass

from pivotmt.phrases import PhraseTable
from pivotmt.storage import stored
from pivotmt.systems.unknown_words import WordGuesser
from pivotmt.text.punkt import SentenceSplitter
from pivotmt.text.restorer import Restorer
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text


@stored("text-processing", part=True)
@dataclass(frozen=True, eq=False)
class TextProcessing:
    source: Tokenizer
    target: Tokenizer
    restorer: Restorer
    splitter: SentenceSplitter | None = None  # cuts a line of the source language into sentences
    guesser: WordGuesser | None = None

    def encode_source(self, lines: Sequence[str], table: PhraseTable) -> Text:
        """Tokens for the decoder, with guesses in place of words that the table lacks."""
        if self.guesser is None:
            return self.source.encode(lines, table.device)
        cased = self.source.split(lines, table.device)
        return self.guesser.rewrite(cased, self.source.lowercase(cased), table)
