"""Moses' text tables to a PhraseTable."""

import logging
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.phrases.moses_fields import (
    Fields,
    WordIds,
    parse_chunks,
    parse_counts,
    parse_links,
    parse_scores,
)
from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.table import STANDARD_SCORES, PhraseTable, PhraseTrie, ReorderingLayout
from pivotmt.progress import track
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take
from pivotmt.text.files import display_name

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Lines:
    sources: Ragged
    targets: Ragged
    scores: Tensor
    links: Tensor
    counts: Tensor


def read_moses_table(
    phrase_table_path: str | Path,
    reordering_path: str | Path | None,
    layout: ReorderingLayout | None,
    device: torch.device,
) -> PhraseTable:
    """Every pair of the file. Four scores are taken as STANDARD_SCORES; any other number are score_0, score_1, ..."""
    if (reordering_path is None) != (layout is None):
        raise InputError("a reordering table and its type, such as msd-bidirectional-fe, must be given together")
    source_words, target_words = WordIds("source"), WordIds("target")
    lines = _read_pairs(phrase_table_path, source_words, target_words, device)
    vocabularies = source_words.vocabulary(), target_words.vocabulary()
    trie, sources = PhraseTrie.of_phrases(lines.sources)
    if reordering_path is None or layout is None:
        reordering = lines.scores.new_zeros(len(sources), 0)
    else:
        source_side = _Side(source_words, trie, sources)
        target_side = _Side(target_words, *PhraseTrie.of_phrases(lines.targets))
        reordering = _read_reordering(reordering_path, layout, source_side, target_side)
        del target_side
    pairs = Pairs(sources, lines.targets.padded(0), lines.scores, reordering, lines.links, lines.counts)
    count = pairs.scores.shape[1]
    names = STANDARD_SCORES if count == len(STANDARD_SCORES) else tuple(f"score_{number}" for number in range(count))
    return assemble_table([pairs], trie, *vocabularies, layout, names)


def _read_pairs(path: str | Path, source_words: WordIds, target_words: WordIds, device: torch.device) -> _Lines:
    count = 0

    def parse(fields: Fields) -> _Lines:
        nonlocal count
        count = count or len(fields[2][0].split())
        sources, targets = source_words.phrases(fields[0], device), target_words.phrases(fields[1], device)
        scores = parse_scores(fields[2], count, f"the first line has {count}; repair or remove the line", device)
        return _Lines(
            sources, targets, scores, parse_links(fields[3], sources, targets), parse_counts(fields[4], device)
        )

    chunks = list(track(parse_chunks(path, parse), "reading the phrase table"))
    if not chunks:
        raise InputError(f"{display_name(path)} is empty; name a phrase table with one pair a line")
    return _Lines(
        Ragged.concatenate([chunk.sources for chunk in chunks]),
        Ragged.concatenate([chunk.targets for chunk in chunks]),
        torch.cat([chunk.scores for chunk in chunks]),
        torch.cat([chunk.links for chunk in chunks]),
        torch.cat([chunk.counts for chunk in chunks]),
    )


@dataclass(frozen=True, eq=False)
class _Side:
    """One side of the P pairs of a phrase table."""

    words: WordIds
    trie: PhraseTrie
    phrases: Tensor  # [P] ids in the trie

    def find(self, field: list[str]) -> Tensor:
        return self.trie.find(self.words.phrases(field, self.phrases.device))


def _read_reordering(path: str | Path, layout: ReorderingLayout, source: _Side, target: _Side) -> Tensor:
    """[P, R] as Moses has them: a pair without a line scores zero, and of repeated lines the last holds."""
    width = len(layout.names)
    expected = f"{layout.orientations}-{layout.direction} has {width}; check the table's type, or repair the line"
    on_pairs = None

    def parse(fields: Fields) -> tuple[Tensor, Tensor]:
        nonlocal on_pairs
        on_pairs = bool(fields[2][0].strip()) if on_pairs is None else on_pairs
        keys = source.find(fields[0]) << 32 | (target.find(fields[1]) if on_pairs else 0)
        return keys, parse_scores(fields[2 if on_pairs else 1], width, expected, keys.device)

    chunks = list(track(parse_chunks(path, parse), "reading the reordering table"))
    if not chunks:
        raise InputError(f"{display_name(path)} is empty; name a reordering table with one phrase or pair a line")
    wanted = source.phrases.long() << 32 | (target.phrases if on_pairs else 0)
    # A first row of zeros stands for every missing line.
    keys, order = torch.cat([wanted.new_zeros(1), *(keys for keys, _ in chunks)]).sort(stable=True)
    place = torch.searchsorted(keys, wanted, right=True) - 1
    line = take(order, place) * (take(keys, place) == wanted)
    missing = int((line == 0).sum())
    if missing == len(line):
        raise InputError(f"{display_name(path)} has none of the phrase table's pairs; name the one trained with it")
    if missing:
        logger.warning("%d of %d pairs are not in %s, and get no reordering score", missing, len(line), path)
    return take(torch.cat([chunks[0][1].new_zeros(1, width), *(scores for _, scores in chunks)]), line)
