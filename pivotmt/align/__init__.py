"""Word alignment: IBM 1, diagonal IBM 2 and the HMM behind one EM loop."""

from pivotmt.align.aligner import Aligner, align
from pivotmt.align.linking import Alignment
from pivotmt.align.settings import AlignerSettings

__all__ = ["Aligner", "AlignerSettings", "Alignment", "align"]
