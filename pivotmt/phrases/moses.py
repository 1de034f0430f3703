"""Moses' text phrase tables and reordering tables.

source ||| target ||| scores ||| links ||| target count, source count, pair count ||| sparse ||| properties
source ||| target ||| orientation scores    (or, on the source alone: source ||| orientation scores)
"""

from pivotmt.phrases.moses_reader import read_moses_table
from pivotmt.phrases.moses_writer import write_moses_table

__all__ = ["read_moses_table", "write_moses_table"]
