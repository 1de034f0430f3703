"""The aligner on lists of strings."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from pivotmt import storage
from pivotmt.align.aligner import Aligner
from pivotmt.align.linking import Alignment
from pivotmt.align.picture import Picture
from pivotmt.align.settings import AlignerSettings, Symmetrization
from pivotmt.align.word_pairs import WordPair, lexicon_of
from pivotmt.errors import InputError
from pivotmt.settings import group_settings
from pivotmt.tensors.segments import where_true
from pivotmt.tensors.workers import choose_device
from pivotmt.text.sizes import characters_in
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import Text

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class AlignedText(Alignment):
    """An alignment with the tokens that its positions refer to."""

    source: Text
    target: Text

    def slice(self, start: int, stop: int) -> "AlignedText":
        """A run of pairs."""
        source, target = (
            Text(side.vocabulary, side.sentences.slice(start, stop)) for side in (self.source, self.target)
        )
        posteriors = self.links.with_values(self.posteriors).slice(start, stop).values
        return AlignedText(self.links.slice(start, stop), posteriors, self.scores[start:stop], source, target)

    def lexicon(self) -> list[WordPair]:
        return lexicon_of(self.source, self.target, self.links)

    def picture(self, pair: int) -> Picture:
        """A grid of one pair's links, which a notebook shows as an image. Pairs count from 0."""
        if not 0 <= pair < len(self.links):
            raise InputError(f"there is no pair {pair}; choose from 0 to {len(self.links) - 1}")
        own = self.slice(pair, pair + 1)
        links = zip(own.links.values.tolist(), own.posteriors.tolist(), strict=True)
        return Picture(own.source.tokens()[0], own.target.tokens()[0], [(i, j, share) for (i, j), share in links])


@storage.stored("word-aligner")
@dataclass(frozen=True, eq=False)
class WordAligner:
    """A trained aligner with its two tokenizers, which links the words of lines and their translations."""

    tokenizers: tuple[Tokenizer, Tokenizer]
    aligner: Aligner

    @staticmethod
    def train(
        source: Sequence[str],
        target: Sequence[str],
        settings: AlignerSettings | None = None,
        *,
        tokenized: bool = False,
        tokenizer: TokenizerSettings | None = None,
        device: str | torch.device = "auto",
    ) -> tuple["WordAligner", AlignedText]:
        """The aligner, and the alignment of its training text. `tokenized` splits at white space only."""
        _check_lines(source, target)
        tokenizer = tokenizer or group_settings(TokenizerSettings, "tokenizer")
        first, second = (
            Tokenizer.whitespace() if tokenized else Tokenizer.learn(lines, tokenizer) for lines in (source, target)
        )
        place = choose_device(device, characters_in(source, target))
        texts = first.encode(source, place), second.encode(target, place)
        _report_empty(*texts)
        aligner, alignment = Aligner.train_and_align(*texts, settings or group_settings(AlignerSettings, "aligner"))
        return WordAligner((first, second), aligner), _with_text(alignment, *texts)

    def align(self, source: Sequence[str], target: Sequence[str], *, tokenized: bool = False) -> AlignedText:
        """Align lines, which are tokenised as in training, or with `tokenized` split at white space only."""
        texts = self._encode(source, target, tokenized)
        return _with_text(self.aligner.align(*texts), *texts)

    def resume(
        self,
        source: Sequence[str],
        target: Sequence[str],
        settings: AlignerSettings | None = None,
        *,
        tokenized: bool = False,
    ) -> tuple["WordAligner", AlignedText]:
        """Go on training with more text, by default with the same settings. This aligner stays as it is."""
        texts = self._encode(source, target, tokenized)
        _report_empty(*texts)
        aligner, alignment = self.aligner.resume(*texts, settings or self.aligner.settings)
        return WordAligner(self.tokenizers, aligner), _with_text(alignment, *texts)

    def cutting(self, tokenized: bool) -> tuple[Tokenizer, Tokenizer]:
        """What cuts the source's lines and the target's into the tokens that links count."""
        return (Tokenizer.whitespace(), Tokenizer.whitespace()) if tokenized else self.tokenizers

    def _encode(self, source: Sequence[str], target: Sequence[str], tokenized: bool) -> tuple[Text, Text]:
        _check_lines(source, target)
        first, second = self.cutting(tokenized)
        return first.encode(source, self.aligner.keys.device), second.encode(target, self.aligner.keys.device)

    def with_linking(self, symmetrize: Symmetrization, threshold: float) -> "WordAligner":
        """The same model with another way to choose links."""
        settings = dataclasses.replace(self.aligner.settings, symmetrize=symmetrize, threshold=threshold)
        return WordAligner(self.tokenizers, dataclasses.replace(self.aligner, settings=settings))

    def save(self, folder: str | Path) -> None:
        storage.save(self, folder)

    @staticmethod
    def load(folder: str | Path, device: str | torch.device = "auto") -> "WordAligner":
        return storage.load(folder, WordAligner, choose_device(device))


def _with_text(alignment: Alignment, source: Text, target: Text) -> AlignedText:
    return AlignedText(alignment.links, alignment.posteriors, alignment.scores, source, target)


def _check_lines(source: Sequence[str], target: Sequence[str]) -> None:
    if isinstance(source, str) or isinstance(target, str):
        raise InputError("give each side as a list of sentences, not as one string")
    if len(source) != len(target):
        raise InputError(f"there are {len(source)} source lines but {len(target)} target lines; they must pair up")


def _report_empty(source: Text, target: Text) -> None:
    empty = where_true((source.sentences.lengths == 0) | (target.sentences.lengths == 0))
    if len(empty) == len(source):
        raise InputError("no pair has words on both sides, so there is nothing to train the aligner on")
    if len(empty):
        logger.info("pairs with an empty side get no links: %d, the first on line %d", len(empty), int(empty[0]) + 1)
