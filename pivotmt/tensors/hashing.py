"""A static hash table from int64 keys to int64 values, in which a look-up reads one small pilot and one entry.

The hash is perfect. Keys fall into buckets of one or two on average, and each bucket's pilot is a byte, found by
trial, that sends its keys to free slots. A bucket's slots lie in one shard, so any run of shards can be built apart.

An entry is two words, a key and a value, or one word where both are short. Mixing a short key is one to one, and its
shard tells the top bits of the result. The entry holds the other bits, so it too matches only its own key.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, row_runs, take, take_columns, take_rows, where_true
from pivotmt.tensors.workers import batch_scale, parallel_map

MIXER = -7046029254386353131  # 2^64 over the golden ratio: multiplying by it spreads any key over the high bits
BASE = -4658895280553007687  # of the polynomials that hash a text, modulo 2^64
_KEY_MIXER = 0x2545F4914F6CDD1D
_PILOT_MIXER = 0x5851F42D4C957F2D
_PILOTS = 256
_LOAD, _NARROW_LOAD = 0.86, 0.9  # a fuller table is slower to build; much fuller, and some bucket finds no pilot
_SHARD_BITS, _FEWEST_SHARD_BITS = 14, 12  # smaller shards tell more of a key, but fill less evenly
_LARGEST_BUCKET = 32
_SLOTS_A_JOB = 1 << 18  # on the CPU, to stay in its cache; no result depends on it
_SMALL_ROUND = 1 << 16  # so many trials take about as long as starting a round's operations
_MOST_TRIALS = 64  # of one bucket in one round
_ATTEMPTS = 8


def mixed(keys: Tensor) -> Tensor:
    """A hash of each int64 key that is not linear in it, so that a sum of such hashes can stand for a set."""
    hashes = keys * MIXER
    hashes = hashes.bitwise_xor_(hashes >> 31).mul_(BASE)
    return hashes.bitwise_xor_(hashes >> 29)


def hash_rows(rows: Ragged) -> Tensor:
    """[N] int64: the sum over a row of each word mixed with its place."""
    return take(offsets_of(mixed((rows.positions() << 32).add_(rows.values))), rows.offsets).diff()


def hash_columns(first: Tensor, others: Iterable[Tensor]) -> Tensor:
    """[N] int64, a hash of each row of some [N] integer columns."""
    return functools.reduce(_hash_further, others, first.long() * MIXER)


def hash_prefixes(columns: Tensor) -> Iterator[Tensor]:
    """`hash_columns` of the first of [W, N] columns, of the first two, and so on."""
    return itertools.accumulate(columns[1:], _hash_further, initial=hash_columns(columns[0], ()))


def _hash_further(key: Tensor, column: Tensor) -> Tensor:
    return (key >> 29).bitwise_xor_(key).add_(column).mul_(MIXER)


def _wrapped(number: int) -> int:
    """The int64 with the same low 64 bits."""
    return (number + (1 << 63)) % (1 << 64) - (1 << 63)


def _key_mixer(buckets: int) -> int:
    """An odd number that depends on the size, so that a table which fails to build gets another hash as it grows."""
    return _KEY_MIXER * (2 * buckets + 1) % (1 << 63)


@dataclass(frozen=True, eq=False)
class _Hash:
    """The hash functions of a table with two slots to a bucket. Torch takes constants faster as tensors."""

    buckets: int
    middle: Tensor  # [1], which widens int32 as a scalar would not
    key_mixer: Tensor
    half_word: Tensor
    shard_shift: Tensor
    shard_mask: Tensor

    @staticmethod
    def of(buckets: int, shard_bits: int, key_bits: int, device: torch.device) -> "_Hash":
        mixer = _wrapped(_key_mixer(buckets) << 64 - key_bits)
        constants = [mixer, 32, 64 - shard_bits, (1 << shard_bits) - 1]
        return _Hash(buckets, torch.tensor([buckets << 31], device=device), *torch.tensor(constants, device=device))

    def mix(self, keys: Tensor) -> Tensor:
        return keys * self.key_mixer

    def bucket(self, hashes: Tensor) -> Tensor:
        """The signed top half of a mixed key, scaled to [0, buckets)."""
        top = hashes.view(torch.int32)[1::2]
        return torch.add(self.middle, top, alpha=self.buckets).bitwise_right_shift_(self.half_word)

    def slot(self, hashes: Tensor, bucket: Tensor, pilot: Tensor) -> Tensor:
        """The middle square of key and pilot picks a slot in the bucket's shard."""
        root = torch.add(hashes, pilot, alpha=_PILOT_MIXER)
        offset = root.mul_(root).bitwise_right_shift_(self.shard_shift).bitwise_and_(self.shard_mask)
        return offset.bitwise_xor_(bucket + bucket)


@stored("hash-table")
@dataclass(frozen=True, eq=False)
class HashTable:
    entries: Tensor  # int64: [slots, 2] key and value, or if narrow [slots] both in one; the value is 0 where empty
    pilots: Tensor  # [slots / 2] uint8
    shard_bits: int
    key_bits: int = 64  # fewer if narrow

    @staticmethod
    def build(keys: Tensor, values: Tensor, key_bits: int = 64, value_bits: int = 64) -> "HashTable":
        """A table of [N] distinct int64 keys and their int64 values, none zero, which stands for a missing key.

        Give fewer bits if no value, and no key that will ever be looked up, is negative or longer than that.
        """
        excess = key_bits + value_bits - 64  # bits that the shards must tell, so there must be 2^excess of them
        room = len(keys).bit_length() - 1 - excess if excess > 0 else _SHARD_BITS
        narrow = room >= _FEWEST_SHARD_BITS
        most_shard_bits = min(room, _SHARD_BITS) if narrow else _SHARD_BITS
        slots = max(math.ceil(len(keys) / (_NARROW_LOAD if narrow else _LOAD)), 16)
        for _ in range(_ATTEMPTS):
            shard_bits = min((slots - 1).bit_length(), most_shard_bits)
            slots += -slots % (1 << shard_bits)
            with torch.inference_mode(False):  # the workers are outside that mode, and write to these
                entries = keys.new_empty((slots,) if narrow else (slots, 2))
                pilots = keys.new_zeros(slots // 2, dtype=torch.uint8)
            table = HashTable(entries, pilots, shard_bits, key_bits if narrow else 64)
            if table._fill(keys, values):
                return table
            slots += slots // 16
        raise ValueError("the keys of a hash table must be distinct")

    @cached_property
    def _hash(self) -> _Hash:
        return _Hash.of(len(self.pilots), self.shard_bits, self.key_bits, self.pilots.device)

    @property
    def narrow(self) -> bool:
        return self.key_bits < 64

    @cached_property
    def _told_bits(self) -> int:
        """How many of a mixed key's top bits follow from its shard and its other bits."""
        return (len(self.entries) >> self.shard_bits).bit_length() - 1

    @cached_property
    def floor(self) -> int:
        """What `probe` adds to values. A narrow table's end up at the very top of int64, above any mismatch."""
        return (1 << 63) - (1 << 64 - self.key_bits + self._told_bits) if self.narrow else 0

    def probe(self, keys: Tensor, out: Tensor | None = None) -> Tensor:
        """[N] `floor` plus each key's value, and at most `floor` for a key that is not here."""
        hashes = self._hash.mix(keys)
        bucket = self._hash.bucket(hashes)
        slot = self._hash.slot(hashes, bucket, self.pilots.index_select(0, bucket))
        if self.narrow:
            return torch.index_select(self.entries, 0, slot, out=out).sub_(hashes, alpha=1 << self._told_bits)
        found, values = take_rows(self.entries, slot).unbind(1)
        return torch.eq(found, keys, out=slot if out is None else out).mul_(values)

    def find(self, keys: Tensor) -> Tensor:
        """[N] int64 keys to their values, with zero for those that are not here. It never waits for the device."""
        return self.probe(keys).clamp_(min=self.floor).sub_(self.floor) if self.narrow else self.probe(keys)

    def items(self, between: range | None = None) -> tuple[Tensor, Tensor]:
        """All keys and values, or those whose values lie in a range above zero."""
        values = self.entries & (1 << 63) - 1 - self.floor if self.narrow else self.entries[:, 1]
        slots = where_true(values != 0 if between is None else (values >= between.start) & (values < between.stop))
        values = take(values, slots)
        if not self.narrow:
            return take(self.entries[:, 0], slots), values
        shards, told = len(self.entries) >> self.shard_bits, self._told_bits
        lowest = ((slots >> self.shard_bits << 32) + shards - 1) // shards - (1 << 31) << 32  # mixed key of the shard
        above = (take(self.entries, slots) - values - self.floor - (lowest << told)) >> told
        hashes = above.bitwise_and_(_wrapped((1 << 64 - told) - 1)).add_(lowest) >> 64 - self.key_bits
        inverse = pow(_key_mixer(len(self.pilots)), -1, 1 << self.key_bits)
        return hashes.mul_(inverse).bitwise_and_((1 << self.key_bits) - 1), values

    def _fill(self, keys: Tensor, values: Tensor) -> bool:
        """Deal the keys among jobs, each of which fills a run of shards."""
        device, size = keys.device, max(_SLOTS_A_JOB * batch_scale(keys.device), 1 << self.shard_bits)
        jobs = list(zip(self.entries.split(size), self.pilots.split(size // 2), strict=True))
        if len(jobs) == 1:
            return self._settle(self.entries, self.pilots, 0, keys, values)

        def deal(rows: slice) -> tuple[Tensor, ...]:
            job = self._hash.bucket(self._hash.mix(keys[rows])).int() >> size.bit_length() - 2
            return job.argsort().int().add_(rows.start).split(job.bincount(minlength=len(jobs)).tolist())

        def settle(job: int) -> bool:
            own = torch.cat([piles[job] for piles in dealt])
            return self._settle(*jobs[job], job * size // 2, take(keys, own), take(values, own))

        dealt = list(parallel_map(deal, row_runs(len(keys), device), device))
        return all(parallel_map(settle, range(len(jobs)), device))

    def _settle(self, entries: Tensor, pilots: Tensor, first_bucket: int, keys: Tensor, values: Tensor) -> bool:
        """Choose the pilots of a run of shards, largest buckets first, and put its pairs in their slots."""
        hashes = self._hash.mix(keys)
        buckets = self._hash.bucket(hashes).sub_(first_bucket)
        bucket_sizes = torch.bincount(buckets, minlength=len(pilots)).clamp_(max=_LARGEST_BUCKET)
        key_counts = [keys_each * count for keys_each, count in enumerate(torch.bincount(bucket_sizes).tolist())]
        if len(key_counts) > _LARGEST_BUCKET:
            return False
        ranks, order = torch.add(buckets, take(bucket_sizes, buckets), alpha=len(pilots)).int().sort()
        search = _PilotSearch(self._hash, pilots)
        by_size = zip(take(hashes, order).split(key_counts), ranks.split(key_counts), strict=True)
        for bucket_size, (members, own_ranks) in reversed(list(enumerate(by_size))):
            if len(members):
                own_buckets = own_ranks[::bucket_size].long().sub_(bucket_size * len(pilots))
                if not search.place(members.view(-1, bucket_size).T.contiguous(), own_buckets):
                    return False
        slots = self._hash.slot(hashes, buckets, take(pilots, buckets))
        if self.narrow:
            entries.zero_().scatter_(0, slots, torch.add(values, hashes, alpha=1 << self._told_bits)).add_(self.floor)
        else:
            entries.zero_()[:, 0].scatter_(0, slots, keys)
            entries[:, 1].scatter_(0, slots, values)
        return True


class _PilotSearch:
    """Finds pilots in a run of shards. In each round, all waiting buckets try the next pilots at once.

    Their number doubles from round to round, and depends only on the whole table, so shards do not affect each other.
    """

    def __init__(self, hashing: _Hash, pilots: Tensor) -> None:
        self.hash, self.pilots = hashing, pilots
        self.taken = pilots.new_zeros(2 * len(pilots))
        self.claims = pilots.new_zeros(2 * len(pilots), dtype=torch.int32)
        self.next_ticket = 1
        # Pilots come round again, since a bucket may lose a good one to a rival that then loses too.
        self.trials = torch.arange(4 * _PILOTS, dtype=torch.int16, device=pilots.device)[:, None] % _PILOTS

    def place(self, hashes: Tensor, buckets: Tensor) -> bool:
        # hashes: [bucket size, W]; buckets: [W]
        first, count = 0, min(max(_SMALL_ROUND // self.hash.buckets, 2), _MOST_TRIALS)
        while len(trials := self.trials[first : first + count]):  # [T, 1]
            first, count = first + count, min(2 * count, _MOST_TRIALS)
            blocked = take(self.taken, self.hash.slot(hashes[:, None], buckets, trials.long())).amax(0)  # [T, W]
            best = torch.add(trials, blocked, alpha=_PILOTS).amin(0)  # [W] the lowest pilot with free slots
            self.pilots.scatter_(0, buckets, best.to(torch.uint8))
            waiting = where_true(~self._claim(self.hash.slot(hashes, buckets, best), best < _PILOTS))
            if not len(waiting):
                return True
            hashes, buckets = take_columns(hashes, waiting), take(buckets, waiting)
        return False

    def _claim(self, slots: Tensor, free: Tensor) -> Tensor:
        """[W] the buckets that get their slots: all of them must be free, and wanted by no later bucket."""
        first, self.next_ticket = self.next_ticket, self.next_ticket + slots.numel()
        numbers = torch.arange(first, self.next_ticket, dtype=torch.int32, device=slots.device)
        tickets = numbers.view(-1, len(slots)).T.contiguous()  # by bucket, so the order within one cannot matter
        self.claims.scatter_reduce_(0, slots.view(-1), (tickets * free).view(-1), "amax")
        won = take(self.claims, slots).bitwise_xor_(tickets).amax(0).logical_not()
        self.taken.scatter_add_(0, slots.view(-1), won.view(torch.uint8).expand_as(slots).reshape(-1))
        return won
