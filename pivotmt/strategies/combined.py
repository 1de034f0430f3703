"""Triangulated, synthetic and real pairs in one table, so that translating takes one pass of the decoder."""

import logging

from pivotmt.strategies.joining.recutting import with_common_tokens
from pivotmt.strategies.joining.table_builder import TableBuilder
from pivotmt.strategies.request import Request
from pivotmt.systems.phrase.pair import PhraseBased

logger = logging.getLogger(__name__)


def build(request: Request) -> PhraseBased:
    builder = TableBuilder(with_common_tokens(request))
    if missing := builder.without_corpus():
        logger.warning(
            "there is no corpus in %s, so combined makes less synthetic text, or none", " and ".join(missing)
        )
    builder.add_real_and_translated_pairs()
    builder.add_triangulated()
    return builder.system()
