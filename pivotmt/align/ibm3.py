"""IBM model 3: each word is placed alone. d(j | i, I, J) goes by J and by the distance from the diagonal."""

from pivotmt.align.cepts import Cepts, Distortion, Placements
from pivotmt.align.settings import AlignerSettings
from pivotmt.tensors.segments import take


def _place(cepts: Cepts, settings: AlignerSettings) -> Placements:
    given, emitted = (
        take(lengths, cepts.pairs).int() for lengths in (cepts.sentences.given_lengths, cepts.sentences.emitted_lengths)
    )
    diagonal = ((cepts.origins - 0.5) * emitted / given).ceil_().int().clamp_(min=1).minimum(emitted)
    return Placements((emitted - 1).expand_as(diagonal), cepts.positions - diagonal, (1 - diagonal, emitted - diagonal))


IBM3 = Distortion(_place, lambda settings: [(1, settings.max_length)], in_order=False)
