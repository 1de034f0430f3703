"""The two ends of a system: how its input becomes tokens, and its tokens become text."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from pivotmt.phrases import PhraseTable
from pivotmt.spelling.guesser import Words
from pivotmt.storage import stored
from pivotmt.systems.phrase.unknown_words import UnknownWords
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
    unknown_words: UnknownWords | None = None

    @property
    def guesses(self) -> bool:
        return bool(self.unknown_words and self.unknown_words.guesser)

    def into(self, table: PhraseTable, target: Tokenizer, restorer: Restorer) -> "TextProcessing":
        """The same source side, for a table with another target language."""
        unknown_words = self.unknown_words and self.unknown_words.into(table)
        return TextProcessing(self.source, target, restorer, self.splitter, unknown_words)

    def encode_source(self, lines: Sequence[str], table: PhraseTable) -> Text:
        """Tokens for the decoder, with stand-ins for words that the table lacks."""
        text, stand_ins = self.tokens(lines, table)
        return text.replaced(stand_ins)[0] if stand_ins else text

    def tokens(
        self, lines: Sequence[str], table: PhraseTable, written_before: Sequence[Container[str]] = ()
    ) -> tuple[Text, dict[int, Words]]:
        """The lines' own tokens, and those stand-ins by their places."""
        if self.unknown_words is None:
            return self.source.encode(lines, table.device), {}
        cased = self.source.split(lines, table.device)
        text = self.source.lowercase(cased)
        return text, self.unknown_words.stand_ins(cased, text, table, written_before)
