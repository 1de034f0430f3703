"""The neural joint model (Devlin et al. 2014): each word from the words before it and a window of the other side."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.decode.symbol_features import WordMap
from pivotmt.neural.network import Network, train_network
from pivotmt.neural.settings import Kind, NeuralSettings
from pivotmt.storage import stored
from pivotmt.tensors.hashing import hash_columns
from pivotmt.tensors.memory import require_room
from pivotmt.tensors.ragged import Ragged, linked_tokens
from pivotmt.tensors.segments import offsets_of, run_length, segment_sum, shard_bounds, take, where_true
from pivotmt.text.vocabulary import Text

HISTORY, REACH = 3, 3  # predicted words before; given words on each side of the linked one
PLACES = HISTORY + 2 * REACH + 1
EDGE = 0  # the symbol beyond a sentence's ends
FEWEST = 3  # a word seen less often is read as its class
_EXAMPLE_BYTES = 4 * PLACES + 12  # its context, its word, and its place in an epoch's order


def frequent_words(text: Text, classes: Tensor) -> WordMap:
    """Symbols from 1: first the classes, then the frequent words."""
    frequent = torch.bincount(text.sentences.values, minlength=len(text.vocabulary)) >= FEWEST
    return WordMap(text.vocabulary, torch.where(frequent, frequent.cumsum(0) + classes.max() + 1, classes + 1).int())


def examples(given: Ragged, predicted: Ragged, links: Ragged, backwards: bool, shift: int) -> tuple[Tensor, Tensor]:
    """[M, places] contexts and [M] words, where a sentence's end is one more word. `shift` is added to given words."""
    device = given.device
    given_words, given_place = _with_edges(given, REACH + 1)
    words, place = _with_edges(predicted, HISTORY)
    given_token, token = linked_tokens(given, predicted, links)
    token = take(place, token)
    count = torch.bincount(token, minlength=len(words))
    centre = segment_sum(take(given_place, given_token), token, len(words)) // count.clamp(min=1)
    # A sentence's end is linked to the other's, and an unlinked word borrows the link of the next linked one.
    rows = torch.arange(len(given), device=device)
    if backwards:
        end, given_end = predicted.starts + (rows + 1) * HISTORY - 1, given.starts + (rows + 1) * (REACH + 1) - 1
    else:
        end, given_end = predicted.offsets[1:] + (rows + 1) * HISTORY, given.offsets[1:] + (rows + 1) * (REACH + 1)
    linked = (count > 0).index_fill_(0, end, True)
    wanted = where_true(torch.zeros_like(linked).index_fill_(0, torch.cat([place, end]), True))
    lender = take(offsets_of(linked), wanted + backwards) - int(backwards)
    centre = take(take(centre.scatter_(0, end, given_end), where_true(linked)), lender)
    window = take((given_words + shift).unfold(0, 2 * REACH + 1, 1), centre - REACH)
    history = take(words.unfold(0, HISTORY, 1), wanted + 1 if backwards else wanted - HISTORY)
    return torch.cat([history, window], dim=1), take(words, wanted)


def _with_edges(rows: Ragged, gap: int) -> tuple[Tensor, Tensor]:
    """The rows with `gap` edges around each, and each value's place among them."""
    place = torch.arange(gap, len(rows.values) + gap, device=rows.device).add_(rows.owners(), alpha=gap)
    return rows.values.new_full((len(place) + gap * (len(rows) + 1),), EDGE).scatter_(0, place, rows.values), place


@stored("joint-model", part=True)
@dataclass(frozen=True, eq=False)
class JointModel:
    network: Network
    inverse: bool  # predicts the source from the target
    backwards: bool  # from right to left

    @staticmethod
    def train(
        source: Ragged,
        target: Ragged,
        links: Ragged,
        sizes: tuple[int, int],
        kind: Kind,
        settings: NeuralSettings,
        seed: int,
    ) -> "JointModel":
        inverse, backwards = kind == "inverse", kind == "backward"
        outputs = sizes[0] if inverse else sizes[1]
        contexts, words = _all_examples(source, target, links, inverse, backwards, outputs)
        return JointModel(train_network(contexts, words, (sum(sizes), outputs), settings, seed), inverse, backwards)

    def score(self, source: Ragged, target: Ragged, links: Ragged) -> Tensor:
        """[N] for N linked pairs. Those of an n-best list share most of their examples, which are scored once."""
        contexts, words = _examples(source, target, links, self.inverse, self.backwards, len(self.network.outputs))
        keys, group = torch.unique(hash_columns(words, contexts.T), return_inverse=True)
        member = keys.scatter_(0, group, torch.arange(len(group), device=group.device))
        scores = self.network.score(take(contexts, member), take(words, member))
        running = offsets_of(take((scores * 2**12).round_().long(), group))  # fixed point, so any batch gives the same
        return take(running, offsets_of((source if self.inverse else target).lengths + 1)).diff() / 2**12


def _all_examples(
    source: Ragged, target: Ragged, links: Ragged, inverse: bool, backwards: bool, outputs: int
) -> tuple[Tensor, Tensor]:
    """`_examples` of a whole corpus, a run of sentences at a time: making them takes three times what they keep."""
    device, offsets = source.device, offsets_of((source if inverse else target).lengths + 1)
    count, remedy = int(offsets[-1]), "train on less text, or set neural.models=[]"
    require_room(count * _EXAMPLE_BYTES, device, f"a neural model of {count:,} examples", remedy)
    contexts, words = source.values.new_empty(count, PLACES), source.values.new_empty(count)
    for start, stop in shard_bounds(offsets, run_length(device)):
        rows = slice(int(offsets[start]), int(offsets[stop]))
        linked = source.slice(start, stop), target.slice(start, stop), links.slice(start, stop)
        contexts[rows], words[rows] = _examples(*linked, inverse, backwards, outputs)
    return contexts, words


def _examples(
    source: Ragged, target: Ragged, links: Ragged, inverse: bool, backwards: bool, outputs: int
) -> tuple[Tensor, Tensor]:
    if inverse:
        source, target, links = target, source, links.with_values(links.values.flip(1))
    return examples(source, target, links, backwards, outputs)
