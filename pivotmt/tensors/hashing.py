"""A static hash table from int64 keys to int64 values, in which a look-up reads one small pilot and one entry.

The hash is perfect. Keys fall into buckets of one or two on average, and each bucket's pilot is a byte, found by
trial, that sends its keys to free slots. A bucket's slots lie in one shard, so shards are built apart and in cache.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.segments import offsets_of, take, take_rows, where_true
from pivotmt.tensors.workers import parallel_map

_KEY_MIXER = 0x2545F4914F6CDD1D
_PILOT_MIXER = 0x5851F42D4C957F2D
_PILOTS = 256
_LOAD = 0.78
_LARGEST_SHARD_BITS = 18
_TRIALS_A_ROUND = 1 << 14  # once few buckets are left, each tries several pilots in a round
_ATTEMPTS = 8


@dataclass(frozen=True, eq=False)
class _Hash:
    """Two slots to a bucket. Constants are tensors, which torch takes faster than Python's numbers."""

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
        """keys: [N] int64, distinct. values: [N] int64, not zero, which stands for a missing key."""
        slots = max(math.ceil(len(keys) / _LOAD), 16)
        for _ in range(_ATTEMPTS):
            shard_bits = min((slots - 1).bit_length(), _LARGEST_SHARD_BITS)
            slots += -slots % (1 << shard_bits)
            entries = keys.new_empty(slots, 2)
            table = HashTable(entries, keys.new_zeros(slots // 2, dtype=torch.uint8), shard_bits)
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
        width = 1 << (self.shard_bits - 1)  # buckets in a shard
        buckets, order = torch.cat(
            [self._hash.bucket(self._hash.mix(part)).int() for part in keys.split(1 << 17)]
        ).sort()
        firsts = torch.arange(0, len(self.pilots) + 1, width, dtype=torch.int32, device=keys.device)
        bounds = list(itertools.pairwise(torch.searchsorted(buckets, firsts).tolist()))

        def fill_shard(shard: int) -> bool:
            start, stop = bounds[shard]
            own_keys, own_buckets = take(keys, order[start:stop]), buckets[start:stop] - shard * width
            mixed, pilots = self._hash.mix(own_keys), self.pilots[shard * width : (shard + 1) * width]
            if not _choose_pilots(self._hash, mixed, torch.bincount(own_buckets, minlength=width), pilots):
                return False
            slots = self._hash.slot(mixed, own_buckets.long(), take(pilots, own_buckets))
            entries = self.entries[2 * shard * width : 2 * (shard + 1) * width].zero_()
            entries[:, 0].scatter_(0, slots, own_keys)
            entries[:, 1].scatter_(0, slots, take(values, order[start:stop]))
            return True

        return all(parallel_map(fill_shard, range(len(bounds)), keys.device))


def _choose_pilots(hashing: _Hash, mixed: Tensor, sizes: Tensor, pilots: Tensor) -> bool:
    """Fill in one shard's pilots, largest buckets first, and say whether every bucket found one."""
    # mixed: [N] in order of bucket; sizes, pilots: [buckets]
    device = mixed.device
    starts = offsets_of(sizes)
    taken = torch.zeros(2 * len(pilots), dtype=torch.uint8, device=device)
    claims = torch.full((2 * len(pilots),), -1, device=device)
    claimed = 0
    for size in range(int(sizes.max()), 0, -1):
        waiting = where_true(sizes == size)  # [W]
        members = torch.arange(size, device=device)[:, None]
        first = 0
        while len(waiting):
            if first >= 4 * _PILOTS:  # pilots come round again, since one may have been lost to a rival
                return False
            keys = take(mixed, take(starts, waiting) + members)  # [size, W]
            count = min(max(_TRIALS_A_ROUND // keys.numel(), 1), 32)
            trials = torch.arange(first, first + count, device=device)[:, None] % _PILOTS  # [T, 1]
            blocked = take(taken, hashing.slot(keys[:, None], waiting, trials)).amax(0)  # [T, W]
            best = torch.add(trials, blocked, alpha=_PILOTS).amin(0)  # [W] the lowest pilot whose slots are free
            hopeful = where_true(best < _PILOTS)  # [H]
            slots = hashing.slot(keys.gather(1, hopeful.expand(size, -1)), take(waiting, hopeful), take(best, hopeful))
            # Of the keys that want one slot the last wins, and a bucket stays only if all its keys win.
            tickets = torch.arange(claimed, claimed + slots.numel(), device=device)
            claims.scatter_reduce_(0, slots.view(-1), tickets, "amax")
            won = (take(claims, slots) == tickets.view_as(slots)).view(torch.uint8).amin(0)  # [H]
            taken.scatter_add_(0, slots.view(-1), won.repeat(size))
            pilots.scatter_(0, waiting, best.to(torch.uint8))
            waiting = take(waiting, where_true(torch.zeros_like(blocked[0]).scatter_(0, hopeful, won) == 0))
            first, claimed = first + count, claimed + len(tickets)
    return True
