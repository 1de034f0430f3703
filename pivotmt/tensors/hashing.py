"""A static hash table from int64 keys to int64 values, in which a look-up reads one small pilot and one entry.

The hash is perfect. Keys fall into buckets of one or two on average, and each bucket's pilot is a byte, found by
trial, that sends its keys to free slots. A bucket's slots lie in one shard, so shards are built apart and in cache.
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
from pivotmt.tensors.segments import expand_ranges, take, take_rows, where_true
from pivotmt.tensors.workers import parallel_map

MIXER = -7046029254386353131  # 2^64 over the golden ratio: multiplying by it spreads any key over the high bits
BASE = -4658895280553007687  # of the polynomials that hash a text, modulo 2^64
_KEY_MIXER = 0x2545F4914F6CDD1D
_PILOT_MIXER = 0x5851F42D4C957F2D
_PILOTS = 256
_LOAD = 0.86  # much fuller, and some bucket finds no pilot
_LARGEST_SHARD_BITS = 18
_LARGEST_BUCKET = 32
_KEYS_A_JOB = 1 << 17
_TRIALS_A_ROUND = 1 << 16  # once few buckets are left, each tries more pilots in a round
_ATTEMPTS = 8


def mixed(keys: Tensor) -> Tensor:
    """A hash of each int64 key that is not linear in it, so that a sum of such hashes can stand for a set."""
    hashes = keys * MIXER
    hashes = hashes.bitwise_xor_(hashes >> 31).mul_(BASE)
    return hashes.bitwise_xor_(hashes >> 29)


def hash_columns(first: Tensor, others: Iterable[Tensor]) -> Tensor:
    """[N] int64, a hash of each row of some [N] integer columns."""
    return functools.reduce(_hash_further, others, first.long() * MIXER)


def hash_prefixes(columns: Tensor) -> Iterator[Tensor]:
    """`hash_columns` of the first of [W, N] columns, of the first two, and so on."""
    return itertools.accumulate(columns[1:], _hash_further, initial=hash_columns(columns[0], ()))


def _hash_further(key: Tensor, column: Tensor) -> Tensor:
    return (key >> 29).bitwise_xor_(key).add_(column).mul_(MIXER)


@dataclass(frozen=True, eq=False)
class _Hash:
    """The hash functions of a table with two slots to a bucket. Torch takes constants faster as tensors."""

    buckets: int
    key_mixer: Tensor
    middle: Tensor
    half_word: Tensor
    shard_shift: Tensor
    shard_mask: Tensor

    @staticmethod
    def of(buckets: int, shard_bits: int, device: torch.device) -> "_Hash":
        # The mixer depends on the size, so that a table which fails to build gets another hash as it grows.
        mixer = _KEY_MIXER * (2 * buckets + 1) % (1 << 63)
        constants = [mixer, buckets << 31, 32, 64 - shard_bits, (1 << shard_bits) - 1]
        return _Hash(buckets, *torch.tensor(constants, device=device))

    def mix(self, keys: Tensor) -> Tensor:
        return keys * self.key_mixer

    def bucket(self, mixed: Tensor) -> Tensor:
        """The signed top half of a mixed key, scaled to [0, buckets)."""
        top = mixed >> self.half_word
        return torch.add(self.middle, top, alpha=self.buckets, out=top).bitwise_right_shift_(self.half_word)

    def slot(self, mixed: Tensor, bucket: Tensor, pilot: Tensor) -> Tensor:
        """The middle square of key and pilot picks a slot in the bucket's shard."""
        root = torch.add(mixed, pilot, alpha=_PILOT_MIXER)
        offset = root.mul_(root).bitwise_right_shift_(self.shard_shift).bitwise_and_(self.shard_mask)
        return offset.bitwise_xor_(bucket + bucket)


@stored("hash-table")
@dataclass(frozen=True, eq=False)
class HashTable:
    entries: Tensor  # [slots, 2] int64 key and value; zeros where empty
    pilots: Tensor  # [slots / 2] uint8
    shard_bits: int

    @staticmethod
    def build(keys: Tensor, values: Tensor) -> "HashTable":
        """A table of [N] distinct int64 keys and their int64 values, none zero, which stands for a missing key."""
        slots = max(math.ceil(len(keys) / _LOAD), 16)
        for _ in range(_ATTEMPTS):
            shard_bits = min((slots - 1).bit_length(), _LARGEST_SHARD_BITS)
            slots += -slots % (1 << shard_bits)
            with torch.inference_mode(False):  # the workers are outside that mode, and write to these
                table = HashTable(keys.new_empty(slots, 2), keys.new_zeros(slots // 2, dtype=torch.uint8), shard_bits)
            if table._fill(keys, values):
                return table
            slots += slots // 16
        raise ValueError("the keys of a hash table must be distinct")

    @cached_property
    def _hash(self) -> _Hash:
        return _Hash.of(len(self.pilots), self.shard_bits, self.pilots.device)

    def find(self, keys: Tensor) -> Tensor:
        """[N] int64 keys to their values, with zero for those that are not here. It never waits for the device."""
        mixed = self._hash.mix(keys)
        bucket = self._hash.bucket(mixed)
        slot = self._hash.slot(mixed, bucket, self.pilots.index_select(0, bucket))
        found, values = take_rows(self.entries, slot).unbind(1)
        return torch.eq(found, keys, out=slot).mul_(values)

    def items(self) -> tuple[Tensor, Tensor]:
        keys, values = take_rows(self.entries, where_true(self.entries[:, 1] != 0)).unbind(1)
        return keys, values

    def _fill(self, keys: Tensor, values: Tensor) -> bool:
        shards = self.entries.view(-1, 1 << self.shard_bits, 2)
        sizes = self._deal(keys, values)
        jobs = zip(shards, self.pilots.view(len(shards), -1), sizes, strict=False)
        return bool(sizes) and all(parallel_map(lambda job: self._settle(*job), jobs, keys.device))

    def _deal(self, keys: Tensor, values: Tensor) -> list[int]:
        """Pile the pairs up at the start of their shards. Returns each pile's size, or nothing if one overflows."""
        device, shards = keys.device, len(self.entries) >> self.shard_bits
        key_parts, value_parts = keys.split(_KEYS_A_JOB), values.split(_KEYS_A_JOB)

        def shards_of(part: Tensor) -> Tensor:
            return self._hash.bucket(self._hash.mix(part)).int() >> self.shard_bits - 1

        def deal_part(part: int) -> None:
            order, places = shards_of(key_parts[part]).argsort(), expand_ranges(starts[part], counts[part])[1]
            self.entries[:, 0].scatter_(0, places, take(key_parts[part], order))
            self.entries[:, 1].scatter_(0, places, take(value_parts[part], order))

        tallies = parallel_map(lambda part: shards_of(part).bincount(minlength=shards), key_parts, device)
        counts = torch.stack(list(tallies))  # [parts, shards]
        starts = counts.cumsum(0) - counts + (torch.arange(shards, device=device) << self.shard_bits)
        sizes = counts.sum(0).tolist()
        if max(sizes) > 1 << self.shard_bits:
            return []
        list(parallel_map(deal_part, range(len(key_parts)), device))
        return sizes

    def _settle(self, entries: Tensor, pilots: Tensor, size: int) -> bool:
        """Choose one shard's pilots, largest buckets first, and move its pile of pairs to their slots."""
        keys, values = entries[:size, 0].clone(), entries[:size, 1].clone()
        mixed = self._hash.mix(keys)
        buckets = self._hash.bucket(mixed).bitwise_and_(len(pilots) - 1)
        bucket_sizes = torch.bincount(buckets, minlength=len(pilots)).clamp_(max=_LARGEST_BUCKET)
        key_counts = [keys_each * count for keys_each, count in enumerate(torch.bincount(bucket_sizes).tolist())]
        if len(key_counts) > _LARGEST_BUCKET:
            return False
        order = torch.add(buckets, take(bucket_sizes, buckets), alpha=len(pilots)).int().sort().indices
        search = _PilotSearch(self._hash, pilots)
        for bucket_size, members in reversed(list(enumerate(order.split(key_counts)))):
            if len(members):
                members = members.view(-1, bucket_size).T  # [bucket size, buckets]
                if not search.place(take(mixed, members), take(buckets, members[0])):
                    return False
        slots = self._hash.slot(mixed, buckets, take(pilots, buckets))
        entries.zero_()[:, 0].scatter_(0, slots, keys)
        entries[:, 1].scatter_(0, slots, values)
        return True


class _PilotSearch:
    """Finds pilots in one shard. In each round, all waiting buckets try the next few pilots at once."""

    def __init__(self, hashing: _Hash, pilots: Tensor) -> None:
        self.hash, self.pilots = hashing, pilots
        self.taken = pilots.new_zeros(2 * len(pilots))
        self.claims = pilots.new_zeros(2 * len(pilots), dtype=torch.int32)
        self.next_ticket = 1
        # Pilots come round again, since a bucket may lose a good one to a rival that then loses too.
        self.trials = torch.arange(4 * _PILOTS, dtype=torch.int16, device=pilots.device)[:, None] % _PILOTS

    def place(self, mixed: Tensor, buckets: Tensor) -> bool:
        # mixed: [bucket size, W]; buckets: [W]
        first = 0
        while len(buckets):
            count = min(max(_TRIALS_A_ROUND // mixed.numel(), 2), 48)
            trials, first = self.trials[first : first + count], first + count  # [T, 1]
            if not len(trials):
                return False
            blocked = take(self.taken, self.hash.slot(mixed[:, None], buckets, trials.long())).amax(0)  # [T, W]
            best = torch.add(trials, blocked, alpha=_PILOTS).amin(0)  # [W] the lowest pilot whose slots are free
            self.pilots.scatter_(0, buckets, best.to(torch.uint8))
            waiting = where_true(~self._claim(self.hash.slot(mixed, buckets, best), best < _PILOTS))
            mixed, buckets = mixed.gather(1, waiting.expand(len(mixed), -1)), take(buckets, waiting)
        return True

    def _claim(self, slots: Tensor, free: Tensor) -> Tensor:
        """[W] the buckets that get their slots: all of them must be free, and wanted by no later key."""
        first, self.next_ticket = self.next_ticket, self.next_ticket + slots.numel()
        tickets = torch.arange(first, self.next_ticket, dtype=torch.int32, device=slots.device).view_as(slots)
        self.claims.scatter_reduce_(0, slots.view(-1), (tickets * free).view(-1), "amax")
        won = take(self.claims, slots).bitwise_xor_(tickets).amax(0).logical_not()
        self.taken.scatter_add_(0, slots.view(-1), won.view(torch.uint8).expand_as(slots).reshape(-1))
        return won
