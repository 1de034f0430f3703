"""Occurrences of phrase pairs, with all that their sentences can tell, so that they can be counted anywhere."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.phrases.extract import Blocks, extract_blocks
from pivotmt.phrases.lexicon import NULL, Lexicon
from pivotmt.phrases.links import linked_targets
from pivotmt.storage import stored
from pivotmt.tensors.hashing import hash_prefixes
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.records import Columns
from pivotmt.tensors.segments import offsets_of, take


@stored("occurrences")
@dataclass(frozen=True, eq=False)
class Occurrences(Columns):
    """N blocks, by rising source start. Starts count tokens from the start of the corpus."""

    source_start: Tensor  # [N] int32
    source_length: Tensor  # [N] uint8
    target_start: Tensor  # [N] int32
    target_length: Tensor  # [N] uint8
    target_key: Tensor  # [N] int64, a hash of the target words
    links: Tensor  # [N] int64
    backward: Tensor  # [N] uint8
    forward: Tensor  # [N] uint8
    inverse_lexical: Tensor  # [N] float32
    direct_lexical: Tensor  # [N] float32
    loses_a_word: Tensor  # [N] bool


class Extractor:
    """Finds the occurrences in a linked corpus whose source vocabulary has so many `words`."""

    def __init__(self, source: Ragged, target: Ragged, links: Ragged, words: int, longest: int) -> None:
        self.source, self.target, self.links, self.longest = source, target, links, longest
        self.lexicon = Lexicon.estimate(source, target, links)
        keys = self.lexicon.keys
        self.never_linked = torch.ones(words, dtype=torch.bool, device=source.device)  # [source words]
        self.never_linked.index_fill_(0, keys[keys & 0xFFFFFFFF != NULL] >> 32, False)

    def between(self, start: int, stop: int) -> Occurrences:
        """The occurrences in a run of sentence pairs."""
        source, target, links = (side.slice(start, stop) for side in (self.source, self.target, self.links))
        blocks = extract_blocks(source, target, links, self.longest)
        inverse, direct = self.lexicon.token_weights(source, target, links)
        following = pad(target.values, (0, self.longest)).unfold(0, len(target.values), 1)  # [longest + 1, tokens]
        keys = torch.stack(list(hash_prefixes(following[: self.longest])))  # [longest, tokens]
        return Occurrences(
            (blocks.source_start + self.source.offsets[start]).int(),
            blocks.source_length.to(torch.uint8),
            (blocks.target_start + self.target.offsets[start]).int(),
            blocks.target_length.to(torch.uint8),
            take(keys.view(-1), blocks.target_start.add(blocks.target_length - 1, alpha=keys.shape[1])),
            blocks.links,
            blocks.backward,
            blocks.forward,
            inverse.of_spans(blocks.source_start, blocks.source_length),
            direct.of_spans(blocks.target_start, blocks.target_length),
            _loses_a_word(blocks, take(self.never_linked, source.values)),
        )


def _loses_a_word(blocks: Blocks, never_linked: Tensor) -> Tensor:
    """[N] whether a block holds a word that has no link anywhere, and no free target word that might translate it.

    A pair like "bonjour ." to "." would silently drop the word, which is worse than copying it through.
    """
    before = offsets_of(never_linked)
    loses = take(before, blocks.source_start + blocks.source_length) > take(before, blocks.source_start)
    all_linked = linked_targets(blocks.links[loses]) == (1 << blocks.target_length[loses]) - 1
    return torch.zeros_like(loses).masked_scatter_(loses, all_linked)
