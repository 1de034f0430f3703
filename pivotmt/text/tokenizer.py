"""Lines to tokens and back, for any language.

Lines are split at white space in bulk, patterns run once for each distinct chunk, and tensors expand the result.
"""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.settings import require
from pivotmt.storage import stored
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, offsets_of, run_length, segment_sum, shard_bounds, take, where_true
from pivotmt.text import patterns
from pivotmt.text.apostrophes import Apostrophes, are_twins
from pivotmt.text.letters import learn_letters
from pivotmt.text.patterns import CONTINUATION, INNER_HYPHEN, Kind, compiled, kind_of
from pivotmt.text.subwords import Subwords
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text, Vocabulary

# Characters of text to learn from.
_SCRIPT_SAMPLE, _PUNCTUATION_SAMPLE, _SUBWORD_SAMPLE = 20_000, 600_000, 3_000_000
_BLOCK_LINES = 32


@dataclass(frozen=True)
class TokenizerSettings:
    method: Literal["auto", "words", "sentencepiece", "whitespace"]
    split_hyphens: bool
    pieces: int
    letters: str | None = None

    def __post_init__(self) -> None:
        require(self.pieces >= 0, "tokenizer.pieces", self.pieces, "at least 0")
        signs = not any(map(str.isspace, self.letters or ""))
        require(signs, "tokenizer.letters", self.letters, "signs with no spaces between them")


@dataclass(frozen=True, eq=False)
class CasedText:
    """Tokens as they were written: the reversible form of a text."""

    forms: list[str]  # by id
    sentences: Ragged  # int32 form ids
    glued: Tensor  # [M] bool: no space stands before this token
    marked: bool = True  # whether the forms may carry the marks of split words

    def tokens(self) -> list[list[str]]:
        return [[self.forms[form] for form in sentence] for sentence in self.sentences.tolist()]

    @property
    def written_forms(self) -> list[str]:
        whole = "".join(self.forms) if self.marked else ""
        has_marks = INNER_HYPHEN in whole or CONTINUATION in whole
        return list(map(patterns.unmarked, self.forms)) if has_marks else self.forms

    def places(self) -> Tensor:
        """[M, 2] each token's start and end in `lines`."""
        sentences = self.sentences
        sizes = take(sentences.offsets.new_tensor(list(map(len, self.written_forms))), sentences.values)
        ends = offsets_of(sizes + (~self.glued & (sentences.positions() > 0)))
        ends = ends[1:] - take(take(ends, sentences.starts), sentences.owners())
        return torch.stack([ends - sizes, ends], dim=1)

    def lines(self) -> list[str]:
        """The inverse of `Tokenizer.split`."""
        forms = self.written_forms
        written = [" " + form for form in forms] + forms
        parts = list(map(written.__getitem__, (self.sentences.values + self.glued * len(forms)).tolist()))
        spans = itertools.pairwise(self.sentences.offsets.tolist())
        lines = ["".join(parts[start:stop]).removeprefix(" ") for start, stop in spans]
        return list(map(patterns.close_curly_quotes, lines)) if self.marked else lines


@stored("tokenizer")
@dataclass(frozen=True, eq=False)
class Tokenizer:
    apostrophes: Apostrophes | None  # None for the tokenizer that only splits at white space
    split_hyphens: bool
    hanging_hyphens: bool  # a hyphen at a word's end belongs to it, as in "Ost- und Westeuropa", and is no dash
    dotless: bool  # I pairs with ı, and İ with i
    spaced: bool  # False for a script without spaces
    subwords: Subwords | None
    cuts_every_script: bool  # whether `subwords` also cuts the words of scripts with spaces
    pattern_version: int = dataclasses.field(default=1, kw_only=True)  # what its model's words were cut by
    letters: str = dataclasses.field(default="", kw_only=True)  # signs that its spelling uses as letters
    folds_apostrophes: bool = dataclasses.field(default=False, kw_only=True)  # U+02BC is ', and no letter of its own

    def __post_init__(self) -> None:
        if self.pattern_version > patterns.VERSION:
            raise InputError(
                f"this model's words were cut by the newer pattern {self.pattern_version}; upgrade pivotmt"
            )

    @staticmethod
    def whitespace() -> "Tokenizer":
        return Tokenizer(None, False, False, False, spaced=True, subwords=None, cuts_every_script=False)

    @staticmethod
    def learn(lines: Sequence[str], settings: TokenizerSettings) -> "Tokenizer":
        """Learn a language's habits from a bounded sample of the lines, spread evenly over them."""
        if settings.method == "whitespace":
            return Tokenizer.whitespace()
        glimpse, sample = _sample(lines, _SCRIPT_SAMPLE), _sample(lines, _PUNCTUATION_SAMPLE)
        hanging, opening = (len(compiled(hyphen).findall(sample)) for hyphen in (r"-(?<=\p{L}-) ", r"-(?<= -)\p{L}"))
        letters = sum(map(str.isalpha, glimpse))
        lowered = patterns.lower(sample)
        signs = learn_letters(lowered) if settings.letters is None else patterns.normalize(settings.letters)
        folds = "ʼ" not in signs and are_twins(lowered)
        lowered = lowered.replace("ʼ", "'") if folds else lowered
        tokenizer = Tokenizer(
            Apostrophes("letter", []) if "'" in signs else Apostrophes.learn(lowered),
            split_hyphens=settings.split_hyphens,
            hanging_hyphens=hanging > 3 * opening + 2,
            dotless=200 * (glimpse.count("ı") + glimpse.count("İ")) > letters,
            spaced=5 * len(compiled(patterns.UNSPACED_LETTER).findall(glimpse)) <= letters,
            subwords=None,
            cuts_every_script=settings.method == "sentencepiece",
            pattern_version=patterns.VERSION,
            letters=signs.replace("'", ""),
            folds_apostrophes=folds,
        )
        if tokenizer.cuts_every_script or (settings.method == "auto" and not tokenizer.spaced):
            tokens = tokenizer.tokenize(_sample(lines, _SUBWORD_SAMPLE))
            if words := list(filter(tokenizer._is_cut, tokens)):
                return dataclasses.replace(tokenizer, subwords=Subwords.learn(words, settings.pieces))
        return tokenizer

    @property
    def apostrophe_is_letter(self) -> bool:
        return self.apostrophes is not None and self.apostrophes.habit == "letter"

    @property
    def pretokenized(self) -> bool:
        return self.apostrophes is None

    @cached_property
    def segmentation(self) -> str:
        """A name that is equal for two tokenizers whose tokens can be joined through their strings."""
        return f"sentencepiece {fingerprint(self.subwords)}" if self.subwords else "words"

    def normalized(self, text: str) -> str:
        """The text as its tokens spell it, case and spacing aside."""
        if self.apostrophes is None:
            return text
        text = self.apostrophes.straightened(patterns.normalize(text))
        if self.folds_apostrophes or self.apostrophes.has_clitics:
            text = text.replace("ʼ", "'")
        return patterns.plain_twins(text) if self.pattern_version > 1 else text

    def tokenize(self, line: str) -> list[str]:
        """One line's tokens, as `encode` gives them."""
        (line,) = self._rejoined([line])
        return self._lowered([token for token in self._cut_chunks(line.split()) if token != " "])

    def encode(self, lines: Sequence[str], device: torch.device) -> Text:
        """Normalised, lowercased tokens. Words get their ids by falling frequency, then by first occurrence."""
        return self.lowercase(self.split(lines, device))

    def split(self, lines: Sequence[str], device: torch.device) -> CasedText:
        """Normalised tokens with their case and spacing."""
        chunks, lines_of_chunks = _number_chunks(self._rejoined(lines), device)
        form_ids = _numbering([" "])
        found = _id_tensor(map(form_ids.__getitem__, self._cut_chunks(chunks)), device)  # a 0 after each chunk
        stops = where_true(found == 0)  # [chunks]
        starts = torch.cat([stops.new_zeros(1), stops + 1])[:-1]
        counts, forms, glued = stops - starts, found - 1, found.roll(1) != 0

        def expand(rows: tuple[int, int]) -> tuple[Ragged, Tensor]:
            own = lines_of_chunks.slice(*rows)
            own_counts = take(counts, own.values)  # [running chunks]
            index = expand_ranges(take(starts, own.values), own_counts)[1]  # [M]
            return Ragged(take(forms, index), take(offsets_of(own_counts), own.offsets)), take(glued, index)

        runs = shard_bounds(lines_of_chunks.offsets, run_length(device)) or [(0, 0)]
        sentences, glues = zip(*map(expand, runs), strict=True)
        return CasedText(list(form_ids)[1:], Ragged.concatenate(sentences), torch.cat(glues), not self.pretokenized)

    def lowercase(self, cased: CasedText) -> Text:
        forms, device = cased.sentences.values, cased.sentences.device
        word_ids = _numbering()
        word_of_form = _id_tensor(map(word_ids.__getitem__, self._lowered(cased.forms)), device)
        counts = segment_sum(torch.bincount(forms, minlength=len(cased.forms)), word_of_form, len(word_ids))
        order = torch.sort(-counts, stable=True).indices
        vocabulary = Vocabulary([*SPECIAL_WORDS, *map(list(word_ids).__getitem__, order.tolist())])
        id_of_form = take(order.argsort().int() + len(SPECIAL_WORDS), word_of_form)
        return Text(vocabulary, cased.sentences.with_values(take(id_of_form, forms)))

    def _rejoined(self, lines: Sequence[str]) -> Sequence[str]:
        return self.apostrophes.rejoin(lines) if self.apostrophes else lines

    def _lowered(self, forms: list[str]) -> list[str]:
        return forms if self.pretokenized else patterns.lower(" ".join(forms), self.dotless).split()

    def _cut_chunks(self, chunks: list[str]) -> list[str]:
        """The chunks' cased tokens, with a " " after each chunk."""
        if self.pretokenized:
            return [token for chunk in chunks for token in (chunk, " ")]
        tokens = patterns.find_tokens(self.normalized(" ".join([*chunks, ""])), self.letters, self.pattern_version)
        parts = {
            token: self._cut_word(token)
            for token in set(tokens)
            if self.subwords or "'" in token or token[-1] == "-" or (self.split_hyphens and "-" in token)
        }
        return [part for token in tokens for part in parts.get(token) or (token,)]

    def _cut_word(self, word: str) -> list[str]:
        if not word.strip("'-") or kind_of(word) == Kind.VERBATIM:
            return [word]
        if word[-1] == "-" and not self.hanging_hyphens:
            return [*self._cut_word(word[:-1]), "-"]
        parts = self.apostrophes.split(word) if self.apostrophes and "'" in word else [word]
        if self.split_hyphens:
            hyphen = compiled(r"(?<=[\p{L}\p{M}])-(?=\p{L})")
            parts = hyphen.sub(f" {INNER_HYPHEN} ", " ".join(parts)).split()
        return [subword for part in parts for subword in self._subwords(part)] if self.subwords else parts

    def _is_cut(self, word: str) -> bool:
        """Whether SentencePiece applies."""
        kind = kind_of(word)
        return kind == Kind.UNSPACED or (self.cuts_every_script and kind == Kind.WORD and "." not in word)

    def _subwords(self, word: str) -> list[str]:
        if not (self.subwords and self._is_cut(word)):
            return [word]
        first, *rest = self.subwords.split(word, patterns.lower(word, self.dotless))
        mark = "" if kind_of(word) == Kind.UNSPACED else CONTINUATION
        return [first, *(mark + subword for subword in rest)]


def _sample(lines: Sequence[str], characters: int) -> str:
    """About so many characters of normalised text, from all parts of the corpus."""
    stride = sum(map(len, lines)) // characters + 1
    return "\n".join(map(patterns.normalize, lines[::stride]))[: 2 * characters]


def _numbering(first: Iterable[str] = ()) -> dict[str, int]:
    """A dictionary that gives each new key the next id."""
    ids = dict(zip(first, itertools.count()))
    return defaultdict(itertools.count(len(ids)).__next__, ids)


def _id_tensor(ids: Iterable[int], device: torch.device) -> Tensor:
    return torch.from_numpy(np.fromiter(ids, dtype=np.int32)).to(device)


def _number_chunks(lines: Sequence[str], device: torch.device) -> tuple[list[str], Ragged]:
    """The distinct runs between white space, by first occurrence, and each line as their ids."""
    lengths: list[int] = []

    def blocks() -> Iterable[list[str]]:  # small enough to stay in the cache
        for start in range(0, len(lines), _BLOCK_LINES):
            block = list(map(str.split, lines[start : start + _BLOCK_LINES]))
            lengths.extend(map(len, block))
            yield from block

    chunk_ids = _numbering()
    ids = _id_tensor(map(chunk_ids.__getitem__, itertools.chain.from_iterable(blocks())), device)
    return list(chunk_ids), Ragged.from_lengths(ids, _id_tensor(lengths, device))
