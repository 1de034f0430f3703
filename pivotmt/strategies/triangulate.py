"""Triangulation: each path's tables joined over their pivot phrases, mixed with any direct pairs."""

from pivotmt.strategies.joining.table_builder import TableBuilder
from pivotmt.strategies.request import Request
from pivotmt.systems.phrase.pair import PhraseBased


def build(request: Request) -> PhraseBased:
    builder = TableBuilder(request)
    builder.add_triangulated()
    builder.add_real_pairs()
    return builder.system()
