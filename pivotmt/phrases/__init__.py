"""Phrase extraction, scoring and the phrase table."""

from pivotmt.phrases.build import build_table
from pivotmt.phrases.lexicon import Lexicon
from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.settings import PhraseSettings
from pivotmt.phrases.table import LONGEST_PHRASE, STANDARD_SCORES, PhraseTable, PhraseTrie, ReorderingLayout

__all__ = [
    "LONGEST_PHRASE",
    "STANDARD_SCORES",
    "Lexicon",
    "Pairs",
    "PhraseSettings",
    "PhraseTable",
    "PhraseTrie",
    "ReorderingLayout",
    "assemble_table",
    "build_table",
]
