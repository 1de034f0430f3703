"""What the words say about every bead of a band, in one direction.

The band is covered with tiles: a few given boundaries, and all the emitted sentences that meet them. Within a tile,
each emitted word has a row of its odds under each given sentence, so that no pair of words is ever looked up.
"""

import torch
from torch import Tensor

from pivotmt.corpus.sentalign.stem_pairs import StemOdds
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import expand_ranges, offsets_of, segment_max, segment_min, take, where_true

_TILE = 8
_WORDS_A_GROUP, _SLOTS_A_GROUP = 30_000, 2_000_000


def word_evidence(lexicon: StemOdds, given: Ragged, given_ends: Tensor, emitted_ends: Tensor, longest: int) -> Tensor:
    """[longest, longest, C]: at [b - 1, a - 1], the log odds of a cell's last b sentences, given its last a."""
    origin = given_ends.min() // _TILE
    tile = given_ends // _TILE - origin  # [C]
    tiles = int(tile.max()) + 1
    high = segment_max(emitted_ends, tile, tiles, 0)
    low = segment_min(emitted_ends - longest, tile, tiles, len(lexicon.emitted)).clamp_(min=0).clamp_(max=high)
    firsts = (torch.arange(tiles, device=tile.device) + origin) * _TILE
    words = take(lexicon.emitted.offsets, high) - take(lexicon.emitted.offsets, low)
    cost = words.clamp_(min=_WORDS_A_GROUP * len(lexicon.words) // _SLOTS_A_GROUP)
    sizes = (cost.cumsum(0) // _WORDS_A_GROUP).unique_consecutive(return_counts=True)[1].tolist()
    groups = zip(firsts.split(sizes), low.split(sizes), high.split(sizes), strict=True)
    table = torch.cat([_tiles(lexicon, given, *group, longest) for group in groups], 1).flatten(1)
    place = (take(offsets_of(high - low)[:-1] - low, tile) + emitted_ends) * _TILE + given_ends % _TILE
    evidence = table.new_empty(longest, longest, len(place))
    for back in range(longest):
        torch.gather(table, 1, place.sub_(_TILE).clamp_(min=0).expand(longest, -1), out=evidence[back])
        if back:
            evidence[back] += evidence[back - 1]
    return evidence


def _tiles(lexicon: StemOdds, given: Ragged, firsts: Tensor, low: Tensor, high: Tensor, longest: int) -> Tensor:
    """[longest, S, _TILE] for the tiles' S emitted sentences, given 1 to `longest` sentences before each boundary."""
    device, size, span = firsts.device, len(lexicon.words), _TILE + longest - 1
    tile, sentences = expand_ranges(low, high - low)
    emitted = lexicon.emitted.select(sentences)
    keys = take(tile * size, emitted.owners()).add_(emitted.values)  # [W]
    # Each distinct word of a tile gets a slot, counted from 1.
    slots = torch.zeros(len(firsts) * size, dtype=torch.int32, device=device)
    numbers = torch.arange(1, len(keys) + 1, dtype=torch.int32, device=device)
    distinct = take(keys, where_true(take(slots.scatter_(0, keys, numbers), keys) == numbers))
    slots.scatter_(0, distinct, numbers[: len(distinct)])

    context = (firsts[:, None] + torch.arange(-longest, _TILE - 1, device=device)).clamp_(0, len(given) - 1)
    nearby = given.select(context.flatten())  # [tiles * span] sentences
    word, entry = expand_ranges(take(lexicon.words.offsets, nearby.values), take(lexicon.words.lengths, nearby.values))
    owner, sentence = torch.arange(len(nearby), device=device), take(nearby.owners(), word)
    slot = take(slots, take(owner // span * size, sentence).add_(take(lexicon.words.values, entry)))
    odds = lexicon.odds.new_zeros(span, len(distinct) + 1)
    odds.view(-1).scatter_add_(0, take(owner % span * odds.shape[1], sentence).add_(slot), take(lexicon.odds, entry))

    lengths = nearby.lengths.view(-1, span).T.float().index_select(1, distinct // size)  # [span, U]
    unexplained = take(lexicon.unexplained, distinct % size)
    logs = odds.new_empty(longest, _TILE, len(distinct))
    summed, words = odds.new_zeros(_TILE, len(distinct)), odds.new_full((_TILE, len(distinct)), 1e-3)
    for back in range(longest):
        rows = slice(longest - 1 - back, span - back)
        torch.addcdiv(unexplained, summed.add_(odds[rows, 1:]), words.add_(lengths[rows]), out=logs[back])
    by_word = logs.log_().flatten(0, 1).T.contiguous()
    sums = torch.nn.functional.embedding_bag(take(slots, keys).long() - 1, by_word, emitted.starts, mode="sum")
    return sums.view(-1, longest, _TILE).transpose(0, 1)
