"""A request's parameters, from JSON, a form or the query string, with LibreTranslate's names and complaints."""

import contextlib
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

from starlette.formparsers import MultiPartException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pivotmt.serve.languages import Language, detect, named
from pivotmt.serve.models import Model
from pivotmt.serve.refusals import Refusal, invalid, too_long
from pivotmt.serve.service import Service
from pivotmt.serve.uploads import Upload

_MOST_FIELDS = 50
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell one, but UTF-8 cannot


@dataclass(frozen=True)
class RequestParameters:
    service: Service
    request: Request
    values: dict[str, Any]

    def optional(self, name: str) -> str | None:
        value = self.values.get(name)
        return None if value in (None, "") else _text(name, value)

    def required(self, name: str) -> str:
        if (value := self.optional(name)) is None:
            raise invalid(f"missing {name} parameter")
        return value

    @property
    def is_list(self) -> bool:
        return isinstance(self.values.get("q"), list)

    def texts(self) -> list[str]:
        limits, given = self.service.settings, self.values.get("q")
        if not given:
            raise invalid("missing q parameter")
        if self.is_list and len(given) > limits.texts:
            raise too_long(len(given), limits.texts)
        texts = [_text("q", text) for text in (given if self.is_list else [given])]
        if (size := sum(map(len, texts))) > limits.characters:
            raise too_long(size, limits.characters)
        return texts

    def one_text(self) -> str:
        if self.is_list:
            raise invalid("q parameter must be one text")
        return self.texts()[0]

    def alternatives(self) -> int:
        try:
            count = max(0, int(self.values.get("alternatives") or 0))
        except (ValueError, TypeError, OverflowError):
            raise invalid("alternatives parameter is not a number") from None
        if count > self.service.settings.alternatives:
            raise invalid(f"alternatives parameter must be <= {self.service.settings.alternatives}")
        return count

    def upload(self) -> Upload:
        if not isinstance(file := self.values.get("file"), Upload):
            raise invalid("missing file parameter")
        return file

    def pair(self, text: str) -> tuple[Language, Language, float | None]:
        """The source and the target, and the confidence in a source that was detected."""
        source, target = self._languages
        if source:
            return source, target, None
        sources = self.service.catalogue.sources(target)
        # Text taken for the target comes back unchanged, so that needs the evidence of its words.
        found, confidence = detect(text, [*dict.fromkeys(sources + [target] * (target.has_words or not sources))])[0]
        return found, target, confidence

    def model_for(self, text: str) -> Model:
        """The model that is asked for. The text shows the source language, if that is to be detected."""
        source, target, _ = self.pair(text)
        return self.service.catalogue.model(source, target, self.optional("model"))

    @cached_property
    def _languages(self) -> tuple[Language | None, Language]:
        languages, source = self.service.catalogue.languages, self.required("source")
        target = named(self.required("target"), languages)
        return None if source.lower() == "auto" else named(source, languages), target

    def check_key(self) -> None:
        if self.service.key is None:
            return
        scheme, _, token = self.request.headers.get("authorization", "").partition(" ")
        key = self.optional("api_key") or (token if scheme.lower() == "bearer" else "")
        if not key:
            raise Refusal(400, "Please contact the server operator to get an API key")
        if not self.service.accepts(key):
            raise Refusal(403, "Invalid API key")


def post(path: str, service: Service, answer: Callable[[RequestParameters], Awaitable[Any]]) -> Route:
    """A route that needs the key, if there is one, and answers in JSON unless it makes its own response."""

    async def endpoint(request: Request) -> Response:
        parameters = RequestParameters(service, request, await values_of(request))
        parameters.check_key()
        answered = await answer(parameters)
        return answered if isinstance(answered, Response) else JSONResponse(answered)

    return Route(path, endpoint, methods=["POST"])


def constant(path: str, answer: Any) -> Route:
    async def endpoint(_: Request) -> Response:
        return JSONResponse(answer)

    return Route(path, endpoint, methods=["GET", "POST"])  # some clients post for the list of languages


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise invalid(f"{name} parameter is not text")
    if _HALF_CHARACTER.search(value):
        raise invalid(f"{name} parameter holds half of a surrogate pair")
    return value


async def values_of(request: Request) -> dict[str, Any]:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    query = _form(request.scope["query_string"])
    if kind == "multipart/form-data":
        return query | await _multipart(request)
    return query | (_json if kind.endswith(("/json", "+json")) else _form)(await request.body())


def _json(body: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(values := json.loads(body), dict):
            return values
    raise Refusal(400, "Invalid JSON format")


def _form(body: bytes) -> dict[str, Any]:
    """A form's fields. Starlette would read UTF-8 that is not percent-encoded, as `curl -d` sends it, as Latin-1."""
    try:
        return dict(parse_qsl(body.decode(), errors="strict", max_num_fields=_MOST_FIELDS))
    except UnicodeError:
        raise invalid("the form is not UTF-8 text") from None
    except ValueError:
        raise invalid(f"the form has over {_MOST_FIELDS} fields") from None


async def _multipart(request: Request) -> dict[str, Any]:
    size = len(await request.body())
    try:
        async with request.form(max_files=1, max_fields=_MOST_FIELDS, max_part_size=size) as form:
            return {
                name: value if isinstance(value, str) else Upload(value.filename or "", await value.read())
                for name, value in form.items()
            }
    except (MultiPartException, ValueError):
        raise invalid("the multipart form is damaged") from None
