"""Pairs of documents as tensors. Each side's documents lie end to end, and boundary n stands before sentence n."""

import itertools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.settings import group_settings
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of
from pivotmt.text.paragraphs import is_mark
from pivotmt.text.patterns import compiled
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import Text, Vocabulary

NO_MARK, PARAGRAPH = 0, 1  # higher ids are chapters and speakers
MARKED = 0  # the kind of every boundary that has a mark
_OUTLIER = 20  # times the median length


@dataclass(frozen=True)
class BareText:
    """One side's sentences, without the marks and blank items."""

    places: list[int]  # among the items that were given
    sentences: list[str]
    marks: list[str]  # before each sentence: "", "p", or a name with its number

    @staticmethod
    def of(items: Sequence[str]) -> "BareText":
        document, mark = BareText([], [], []), ""
        for place, item in enumerate(items):
            if not item.strip() or is_mark(item):
                found = compiled(r"(?i)<(chapter|speaker)(?:.*?\bID=\W?(\w+))?").search(item)
                mark = f"{found[1].lower()} {found[2]}" if found else mark or "p"
            else:
                document.places.append(place)
                document.sentences.append(item)
                document.marks.append(mark)
                mark = ""
        return document


@dataclass(frozen=True, eq=False)
class EncodedSide:
    tokenizer: Tokenizer
    stems: Ragged  # a row for each sentence, in ids that both sides share
    lengths: Tensor  # [N] characters
    marks: Tensor  # [N + 1] the mark at each boundary
    kinds: Tensor  # [N + 1] boundaries with the same punctuation before and the same case after are of one kind

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def offsets(self) -> Tensor:
        """[N + 1] characters before each boundary."""
        return offsets_of(self.lengths)

    @cached_property
    def usual_length(self) -> float:
        """The mean, without lines so long that one of them, such as an unsplit chapter, would outweigh the rest."""
        usual = self.lengths[self.lengths <= _OUTLIER * self.lengths.median()]
        return int(usual.sum()) / len(usual)


@dataclass(frozen=True, eq=False)
class Documents:
    sides: tuple[EncodedSide, EncodedSide]
    corners: Tensor  # [D + 1, 2] the boundaries at which each pair starts; no document is empty
    vocabulary: Vocabulary
    prefix: int

    @staticmethod
    def encode(pairs: Sequence[tuple[BareText, BareText]], prefix: int, device: torch.device) -> "Documents":
        settings = group_settings(TokenizerSettings, "tokenizer", split_hyphens=True)
        lines = [[line for pair in pairs for line in pair[side].sentences] for side in (0, 1)]
        marks = [[*(mark for pair in pairs for mark in pair[side].marks), ""] for side in (0, 1)]
        tokenizers = [Tokenizer.learn(own, settings) for own in lines]
        texts = [tokenizer.encode(own, device) for tokenizer, own in zip(tokenizers, lines, strict=True)]
        stems = [_stems(text, prefix) for text in texts]
        vocabulary = Vocabulary.of(itertools.chain(*stems))
        mark_names = Vocabulary(list(dict.fromkeys(itertools.chain(["", "p"], *marks))))

        def side(number: int) -> EncodedSide:
            sentences = texts[number].sentences
            lengths = [len(line) - line.count(" ") for line in lines[number]]
            kinds = list(map(_boundary_kind, ["", *lines[number]], [*lines[number], ""], marks[number]))
            return EncodedSide(
                tokenizers[number],
                sentences.mapped(vocabulary.ids(stems[number], device)),
                torch.tensor(lengths, device=device),
                mark_names.ids(marks[number], device),
                Vocabulary(list(dict.fromkeys(["mark", *kinds]))).ids(kinds, device).long(),
            )

        sizes = [(0, 0), *((len(source.sentences), len(target.sentences)) for source, target in pairs)]
        return Documents((side(0), side(1)), torch.tensor(sizes, device=device).cumsum(0), vocabulary, prefix)

    @property
    def device(self) -> torch.device:
        return self.corners.device

    def stems_of(self, lines: Sequence[str], side: int) -> Ragged:
        """Other text of one side's language, with UNKNOWN for the stems that the documents lack."""
        text = self.sides[side].tokenizer.encode(lines, self.device)
        ids = self.vocabulary.ids(_stems(text, self.prefix), self.device)
        return text.sentences.mapped(ids)


def _stems(text: Text, prefix: int) -> list[str]:
    """For each word of the vocabulary: its first letters without accents, or its digits in any script."""
    decomposed = unicodedata.normalize("NFKD", "\n".join(text.vocabulary.words))
    words = compiled(r"\p{Block=Combining_Diacritical_Marks}").sub("", decomposed).split("\n")
    digits = compiled(r"\d").findall
    return [
        word[:prefix] if word.isalpha() else "".join(str(int(digit)) for digit in digits(word)) or word[:prefix]
        for word in words
    ]


def _boundary_kind(before: str, after: str, mark: str) -> str:
    last = before.rstrip()[-1:]
    return "mark" if mark else f"{'' if last.isalnum() else last} {after.lstrip()[:1].islower()}"
