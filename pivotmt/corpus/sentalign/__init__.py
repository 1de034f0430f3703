"""Sentence alignment: a banded dynamic program over lengths, and a lexicon learned from the documents themselves."""

from pivotmt.corpus.sentalign.beads import Bead
from pivotmt.corpus.sentalign.passes import align_documents, align_sentences
from pivotmt.corpus.sentalign.settings import SentenceAlignerSettings

__all__ = ["Bead", "SentenceAlignerSettings", "align_documents", "align_sentences"]
