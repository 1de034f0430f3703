"""What the page, the API and the socket share."""

import hmac
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from pivotmt.serve.batching import Batcher
from pivotmt.serve.files import Files
from pivotmt.serve.models import Catalogue
from pivotmt.serve.outline import Outline
from pivotmt.serve.settings import ServerSettings

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Service:
    catalogue: Catalogue
    settings: ServerSettings
    key: str | None = field(repr=False)

    @cached_property
    def batcher(self) -> Batcher:
        return Batcher(self.settings)

    @cached_property
    def files(self) -> Files:
        return Files(self.settings)

    def accepts(self, key: str) -> bool:
        return self.key is None or hmac.compare_digest(*(k.encode(errors="surrogatepass") for k in (key, self.key)))


def all_pieces(outlines: Sequence[Outline]) -> list[str]:
    return [piece for outline in outlines for piece in outline.pieces]


def by_outline(outlines: Sequence[Outline], results: Sequence[Result]) -> list[tuple[Outline, list[Result]]]:
    """Each outline with its own share of the results for `all_pieces`."""
    remaining = iter(results)
    return [(outline, list(itertools.islice(remaining, len(outline.pieces)))) for outline in outlines]
