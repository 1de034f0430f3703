"""What the page, the API and the socket share."""

import hmac
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pivotmt.serve.batching import Batcher
from pivotmt.serve.models import Catalogue
from pivotmt.serve.settings import ServerSettings
from pivotmt.serve.uploads import Files


@dataclass(frozen=True, eq=False)
class Service:
    catalogue: Catalogue
    settings: ServerSettings
    key: str | None = field(repr=False)
    folders: Mapping[str, Path] = field(default_factory=dict)  # of the models that learn, by name

    @cached_property
    def learner(self) -> ThreadPoolExecutor:
        """A thread beside the decoder's, so that no translation waits for a correction."""
        return ThreadPoolExecutor(1, "learner")

    @cached_property
    def batcher(self) -> Batcher:
        return Batcher(self.settings)

    @cached_property
    def files(self) -> Files:
        return Files(self.settings, [model.translator.source for model in self.catalogue.models])

    def accepts(self, key: str) -> bool:
        return self.key is None or hmac.compare_digest(*(k.encode(errors="surrogatepass") for k in (key, self.key)))
