"""All the text of one training, tokenised: the corpora's pairs, and the texts of its language models."""

import contextlib
import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.corpus.holding_out import Corpus
from pivotmt.errors import InputError
from pivotmt.parallel.forks import forked
from pivotmt.spelling.names import Capitals
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.tensors.memory import has_room, require_room
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, take, where_true
from pivotmt.tensors.workers import worker_count
from pivotmt.text.punkt import SentenceSplitter
from pivotmt.text.restorer import encode_target
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import Text

logger = logging.getLogger(__name__)

_BYTES_A_CHARACTER = 3  # the least that tokens and links take
_BYTES_TO_FORK = 10  # for each character: both sides at their peak, and the pages of lines that a child copies
# Characters. Fewer do not pay for a process, and with more the two together would set the training's peak of memory.
_SIZES_TO_FORK = range(2_000_000, 50_000_000)


@dataclass(frozen=True, eq=False)
class TrainingLines:
    source: list[str]  # of the corpora, end to end
    target: list[str]  # theirs, and then all other text
    lm_ranges: list[tuple[int, int]]  # where the main LM's text, and then each monolingual one, lie in `target`

    @staticmethod
    def of(
        corpora: Sequence[Corpus], more_target_text: Sequence[str], mono: Sequence[Sequence[str]]
    ) -> "TrainingLines":
        source = [line for corpus in corpora for line in corpus.source_lines]
        target = [line for corpus in corpora for line in corpus.target_lines]
        if not any(s.strip() and t.strip() for s, t in zip(source, target, strict=True)):
            raise _nothing_left(corpora)
        # Legs cut from one multilingual corpus repeat each other, and doubled counts spoil the discounts.
        own = set(target) if more_target_text else set()
        texts = [target + [line for line in more_target_text if line not in own], *mono]
        ranges = itertools.pairwise(itertools.accumulate(map(len, texts), initial=0))
        return TrainingLines(source, list(itertools.chain(*texts)), list(ranges))

    def tokenizers(self, settings: TokenizerSettings) -> tuple[Tokenizer, Tokenizer]:
        return Tokenizer.learn(self.source, settings), Tokenizer.learn(self.target, settings)


@dataclass(frozen=True, eq=False)
class TrainingText:
    rows: Tensor  # [N] the lines that have words on both sides
    left_out: int  # how many have words on only one
    source: Text  # of `rows`
    target: Text
    all_target: Text  # of every target line
    capitals: Capitals | None  # of the source, if its tokens are words of our own cutting: others are never respelt
    processing: TextProcessing  # with no guesses at unknown words, which need the table

    @staticmethod
    def of(
        lines: TrainingLines, corpora: Sequence[Corpus], tokenizers: tuple[Tokenizer, Tokenizer], device: torch.device
    ) -> "TrainingText":
        characters = sum(map(len, itertools.chain(lines.source, lines.target)))
        what = f"a corpus of {len(lines.source):,} pairs"
        require_room(_BYTES_A_CHARACTER * characters, device, what, "train on less text")

        def read_source() -> tuple[Text, Capitals | None, SentenceSplitter | None]:
            splitter = None if tokenizers[0].pretokenized else SentenceSplitter.learn_from_sample(lines.source)
            return *encode_source(lines.source, tokenizers[0], device), splitter

        # Handling text holds the GIL, so the source gets a process of its own.
        is_shared = worker_count(device) > 1 and characters in _SIZES_TO_FORK
        is_shared = is_shared and has_room(_BYTES_TO_FORK * characters, device)
        with forked(read_source) if is_shared else contextlib.nullcontext(read_source) as source_side:
            target, restorer = encode_target(lines.target, tokenizers[1], device)
            source, capitals, splitter = source_side()
        rows, left_out = _usable_pairs(corpora, source, target)
        processing = TextProcessing(*tokenizers, restorer, splitter, None)
        if domain_text := lines.target[lines.lm_ranges[0][1] :]:
            processing = processing.following(domain_text)
        return TrainingText(
            rows, left_out, _rows_of(source, rows), _rows_of(target, rows), target, capitals, processing
        )

    def target_between(self, start: int, stop: int) -> Text:
        """A run of target lines, without the empty ones."""
        return _rows_of(self.all_target, where_true(self.all_target.sentences.lengths[start:stop] > 0) + start)


def _rows_of(text: Text, rows: Tensor) -> Text:
    """`select` of rising rows. If no words lie between them, their tokens are shared and not copied."""
    sentences = text.sentences
    if len(rows):
        offsets = offsets_of(take(sentences.lengths, rows))
        run = sentences.slice(int(rows[0]), int(rows[-1]) + 1)
        if len(run.values) == int(offsets[-1]):
            return Text(text.vocabulary, Ragged(run.values, offsets))
    return text.select(rows)


def _nothing_left(corpora: Sequence[Corpus]) -> InputError:
    names = ", ".join(corpus.name for corpus in corpora) or "the corpus"
    return InputError(f"nothing is left to train on: no line of {names} has text on both sides")


def encode_source(lines: Sequence[str], tokenizer: Tokenizer, device: torch.device) -> tuple[Text, Capitals | None]:
    cased = tokenizer.split(lines, device)
    text = tokenizer.lowercase(cased)
    return text, None if tokenizer.subwords or tokenizer.pretokenized else Capitals.of(cased, text)


def _usable_pairs(corpora: Sequence[Corpus], source: Text, target: Text) -> tuple[Tensor, int]:
    has_source, has_target = source.sentences.lengths > 0, target.sentences.lengths[: len(source)] > 0
    if not len(rows := where_true(has_source & has_target)):  # invisible characters pass for text until now
        raise _nothing_left(corpora)
    halves = (has_source != has_target).split([len(corpus.source_lines) for corpus in corpora])
    for corpus, half in zip(corpora, halves, strict=True):
        if numbers := (where_true(half) + 1).tolist():
            listed = ", ".join(map(str, numbers[:10])) + (", ..." if len(numbers) > 10 else "")
            logger.warning("%s: left out %d pairs with an empty side (line %s)", corpus.name, len(numbers), listed)
    return rows, int((has_source != has_target).sum())
