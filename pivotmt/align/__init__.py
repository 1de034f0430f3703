"""Word alignment: IBM 1 to 5 and the HMM behind one EM loop, and word classes."""

from pivotmt.align.aligner import Aligner, align
from pivotmt.align.clustering import class_perplexity, word_classes
from pivotmt.align.formats import Gold, alignment_error_rate, format_links, read_gold
from pivotmt.align.linking import Alignment
from pivotmt.align.picture import Picture
from pivotmt.align.settings import AlignerSettings
from pivotmt.align.word_aligner import AlignedText, WordAligner
from pivotmt.align.word_pairs import write_lexicon

__all__ = [
    "AlignedText",
    "Aligner",
    "AlignerSettings",
    "Alignment",
    "Gold",
    "Picture",
    "WordAligner",
    "align",
    "alignment_error_rate",
    "class_perplexity",
    "format_links",
    "read_gold",
    "word_classes",
    "write_lexicon",
]
