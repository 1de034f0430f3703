"""Where tokens stand in their lines.

Cutting and restoring text change only its white space, its case and its normal form. So a token is found by counting
the other characters: in "l' eau , là" the sizes 2, 3, 1, 2 give (0, 2), (3, 6), (7, 8) and (9, 11).
"""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, take, where_true
from pivotmt.text.patterns import compiled

_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])  # the last one is U+3000


def size_of(text: str) -> int:
    """The number of its characters, white space aside."""
    return len("".join(text.split()))


def sizes_of(forms: Iterable[str], tokens: Ragged) -> Ragged:
    """The size of each token, from the forms that their ids stand for."""
    sizes = torch.tensor([len(form) - form.count(" ") for form in forms], dtype=torch.int64, device=tokens.device)
    return tokens.with_values(take(sizes, tokens.values))


def token_places(lines: Sequence[str], sizes: Ragged, normalize: Callable[[str], str] = str) -> Tensor:
    """[M, 2] each token's start and end in its line. `sizes` are those of the tokens of the normalised lines."""
    codes = np.frombuffer("\n".join([*lines, ""]).encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    is_space = _IS_SPACE.take(codes, mode="clip")
    weights = (~is_space).astype(np.int64)  # what each character counts for once it is normalised
    starts = list(itertools.accumulate((len(line) + 1 for line in lines), initial=0))
    for start, line in zip(starts, lines, strict=False):
        if not line.isascii() and normalize(plain := line.replace("’", "'")) != plain:
            weights[start : start + len(line)] = 0
            for letter in compiled(r"\X").finditer(line):
                weights[start + letter.start()] = size_of(normalize(letter[0]))
    bounds = where_true(torch.from_numpy(is_space | (weights > 0)).to(sizes.device))  # where a letter or space starts
    counts = take(torch.from_numpy(weights).to(sizes.device), bounds)
    letter_of = torch.cat([torch.repeat_interleave(counts), counts.new_zeros(1)])  # for each counted character
    line_starts, row = bounds.new_tensor(starts), sizes.owners()
    firsts = take(offsets_of(counts), torch.searchsorted(bounds, line_starts))  # [N + 1] of each line, in `letter_of`
    before = offsets_of(sizes.values)
    first = before[:-1] + take(firsts[:-1] - take(before, sizes.starts), row)
    ends = torch.stack([first, first + sizes.values - 1], dim=1).minimum(take(firsts[1:], row)[:, None] - 1)
    letters = take(letter_of, ends.clamp_(min=0)) + bounds.new_tensor([0, 1])
    return take(bounds, letters) - take(line_starts, row)[:, None]
