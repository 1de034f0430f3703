"""Moses' text tables to a PhraseTable."""

import logging
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from pivotmt.errors import InputError
from pivotmt.phrases.moses_fields import Field, OptionalFields, WordIds, parse_blocks, parse_scores
from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.table import LONGEST_PHRASE, STANDARD_SCORES, PhraseTable, PhraseTrie, ReorderingLayout
from pivotmt.progress import track
from pivotmt.tensors.hashing import hash_columns
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take
from pivotmt.text.files import display_name

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Lines:
    sources: Ragged
    targets: Tensor  # [P, LONGEST_PHRASE] padded with 0
    scores: Tensor
    links: Tensor
    counts: Tensor
    keys: Tensor  # [P, 2] hashes of the source phrase and of the pair, by which reordering lines are matched


def read_moses_table(
    phrase_table_path: str | Path,
    reordering_path: str | Path | None,
    layout: ReorderingLayout | None,
    device: torch.device,
) -> PhraseTable:
    """Every pair of the file, in plain columns. Four scores are STANDARD_SCORES; others are score_0, score_1, ..."""
    if (reordering_path is None) != (layout is None):
        raise InputError("a reordering table and its type, such as msd-bidirectional-fe, must be given together")
    words = WordIds("source"), WordIds("target")
    lines = _read_pairs(phrase_table_path, *words, device)
    (source_vocabulary, source_ids), (target_vocabulary, target_ids) = (own.sorted_vocabulary(device) for own in words)
    trie, sources = PhraseTrie.of_phrases(lines.sources.mapped(source_ids))
    if reordering_path is None or layout is None:
        reordering = lines.scores.new_zeros(len(sources), 0)
    else:
        reordering = _read_reordering(reordering_path, layout, *words, lines.keys)
    targets = take(target_ids, lines.targets[:, : int(lines.targets.amax(0).count_nonzero())])
    pairs = Pairs(sources, targets, lines.scores, reordering, lines.links, lines.counts)
    del lines
    count = pairs.scores.shape[1]
    names = STANDARD_SCORES if count == len(STANDARD_SCORES) else tuple(f"score_{number}" for number in range(count))
    return assemble_table([pairs], trie, source_vocabulary, target_vocabulary, layout, names, plain=True)


def _source_keys(sources: Ragged) -> Tensor:
    return hash_columns(sources.lengths, sources.padded(0, LONGEST_PHRASE).unbind(1))


def _read_pairs(path: str | Path, source_words: WordIds, target_words: WordIds, device: torch.device) -> _Lines:
    count, optional = 0, OptionalFields()

    def parse(fields: list[Field]) -> _Lines:
        nonlocal count
        count = count or int(fields[2].counts[0])
        sources, targets = source_words.phrases(fields[0], device), target_words.phrases(fields[1], device)
        scores = parse_scores(fields[2], count, f"the first line has {count}; repair or remove the line", device)
        links, counts = optional.links(fields[3], sources, targets), optional.counts(fields[4], device)
        padded, keys = targets.padded(0, LONGEST_PHRASE), _source_keys(sources)
        return _Lines(sources, padded, scores, links, counts, torch.stack([keys, hash_columns(keys, padded.T)], 1))

    blocks = list(track(parse_blocks(path, parse), "reading the phrase table"))
    if not blocks:
        raise InputError(f"{display_name(path)} is empty; name a phrase table with one pair a line")
    sources, *columns = zip(*(vars(block).values() for block in blocks), strict=True)
    return _Lines(Ragged.concatenate(sources), *map(torch.cat, columns))


def _read_reordering(
    path: str | Path, layout: ReorderingLayout, source_words: WordIds, target_words: WordIds, pair_keys: Tensor
) -> Tensor:
    """[P, R] as Moses has them: a pair without a line scores zero, and of repeated lines the last holds."""
    width, device = len(layout.names), pair_keys.device
    expected = f"{layout.orientations}-{layout.direction} has {width}; check the table's type, or repair the line"
    on_pairs = None

    def parse(fields: list[Field]) -> tuple[Tensor, Tensor]:
        nonlocal on_pairs
        on_pairs = bool(fields[2].counts[0]) if on_pairs is None else on_pairs
        keys = _source_keys(source_words.phrases(fields[0], device))
        if on_pairs:
            keys = hash_columns(keys, target_words.phrases(fields[1], device).padded(0, LONGEST_PHRASE).T)
        return keys, parse_scores(fields[2 if on_pairs else 1], width, expected, device)

    blocks = list(track(parse_blocks(path, parse), "reading the reordering table"))
    if not blocks:
        raise InputError(f"{display_name(path)} is empty; name a reordering table with one phrase or pair a line")
    line = _last_lines(torch.cat([keys for keys, _ in blocks]), pair_keys[:, int(bool(on_pairs))])
    missing = int((line == 0).sum())
    if missing == len(line):
        raise InputError(f"{display_name(path)} has none of the phrase table's pairs; name the one trained with it")
    if missing:
        logger.warning("%d of %d pairs are not in %s, and get no reordering score", missing, len(line), path)
    return take(torch.cat([blocks[0][1].new_zeros(1, width), *(scores for _, scores in blocks)]), line)


def _last_lines(keys: Tensor, wanted: Tensor) -> Tensor:
    """[P] the last line that has each wanted key, counted from 1, or 0."""
    sorted_keys, lines = keys.sort(stable=True)
    # Moses writes both tables in one order. A search for sorted keys stays in cache.
    sorted_wanted, places = (sorted_keys, lines) if torch.equal(keys, wanted) else wanted.sort()
    found = torch.searchsorted(sorted_keys, sorted_wanted, right=True).sub_(1).clamp_(min=0)
    last = take(lines, found).add_(1).mul_(take(sorted_keys, found) == sorted_wanted)
    return torch.empty_like(last).scatter_(0, places, last)
