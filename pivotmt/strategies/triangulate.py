"""Triangulation: each path's tables joined over their pivot phrases, mixed with any direct pairs."""

from pivotmt.strategies.request import Request
from pivotmt.strategies.tables import TableBuilder
from pivotmt.systems.phrase_based import PhraseBased


def build(request: Request) -> PhraseBased:
    builder = TableBuilder(request)
    builder.add_triangulated()
    builder.add_real_pairs()
    return builder.system()
