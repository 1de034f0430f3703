"""Synthetic text: the pivot sides of the legs' corpora are translated, and a new table is trained on the result."""

from pivotmt.errors import InputError
from pivotmt.storage.manifest import PRIVATE_FOLDER
from pivotmt.strategies.joining.recutting import with_common_tokens
from pivotmt.strategies.joining.table_builder import TableBuilder
from pivotmt.strategies.request import Request
from pivotmt.systems.phrase.pair import PhraseBased


def build(request: Request) -> PhraseBased:
    builder = TableBuilder(with_common_tokens(request))
    if missing := builder.without_corpus():
        raise InputError(
            f"synthetic translates the legs' corpora, but there is none in {' and '.join(missing)}, as in any lean, "
            f"imported or joined model, or one without its {PRIVATE_FOLDER}; "
            "give the models as they were trained, or choose combined or triangulate"
        )
    builder.add_real_and_translated_pairs()
    return builder.system()
