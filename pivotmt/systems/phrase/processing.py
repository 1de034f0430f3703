"""The two ends of a system: how its input becomes tokens, and its tokens become text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from pivotmt.overlay.overlay import Overlay
from pivotmt.phrases import PhraseTable
from pivotmt.spelling.guesser import Words
from pivotmt.spelling.meanings import first_rows
from pivotmt.spelling.proper_names import Name, NameFinder
from pivotmt.storage import stored
from pivotmt.systems.phrase.unknown_words import UnknownWords
from pivotmt.tensors.segments import take, take_flags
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

    def following(self, lines: Sequence[str], sources: Sequence[str] | None = None) -> "TextProcessing":
        """A copy that writes as these target lines are written."""
        restorer = self.restorer.following(self.target, lines, sources)
        return self if restorer is self.restorer else replace(self, restorer=restorer)

    def encode_source(self, lines: Sequence[str], table: PhraseTable, overlay: Overlay | None = None) -> Text:
        """Tokens for the decoder, with stand-ins for words that the table lacks."""
        text, stand_ins, _ = self.tokens(lines, table, overlay=overlay)
        return text.replaced(stand_ins)[0] if stand_ins else text

    def tokens(
        self, lines: Sequence[str], table: PhraseTable, finder: NameFinder | None = None, overlay: Overlay | None = None
    ) -> tuple[Text, dict[int, Words], dict[int, Name]]:
        """The lines' own tokens; by their places, those stand-ins, and what to write for the names that are found."""
        if self.unknown_words is None:
            return self.source.encode(lines, table.device), {}, {}
        cased = self.source.split(lines, table.device)
        text = self.source.lowercase(cased)
        unknown = take(first_rows(table, text.vocabulary) < 0, text.sentences.values)
        learned = (
            take(overlay.translates(text.vocabulary), text.sentences.values) if overlay else torch.zeros_like(unknown)
        )
        stand_ins = self.unknown_words.stand_ins(cased, text, table, unknown & ~learned)
        if overlay:  # a name that a person has translated is left to the overlay
            unknown |= learned & take_flags(
                map(overlay.name_set.__contains__, text.vocabulary.words), text.sentences.values
            )
        found = finder.find(cased, text, ~unknown) if finder and len(unknown) else {}
        found = {place: name for place, name in found.items() if place not in stand_ins}
        return text, stand_ins, self.unknown_words.spelt_names(cased, text, found, table) if found else {}

    def leaves_alone(self, word: str, table: PhraseTable, overlay: Overlay | None = None) -> bool:
        """Whether a foreign word comes out unchanged, or as a name in the target's script, without being told to.

        So does, as it was taught, a word that only the overlay has: it learned it from what earlier hops copied.
        """
        if self.source.subwords:
            return False
        if overlay and (
            word.lower() in overlay.name_set
            or overlay.source_vocabulary.index.get(word.lower(), 0) >= len(table.source_vocabulary)
        ):
            return True
        if word.istitle() and self.unknown_words and self.unknown_words.borrowing.script:
            return True
        return not self.guesses and word.lower() not in table.source_vocabulary.index
