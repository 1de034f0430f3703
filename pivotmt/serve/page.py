"""The web page, and the routes that it needs beyond LibreTranslate's."""

import asyncio
import json
import operator
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pivotmt.documents.document import is_right_to_left
from pivotmt.serve.edits import problems, revised
from pivotmt.serve.explanations import explained
from pivotmt.serve.models import LONGEST_PIECE, Choices, Completion, Model
from pivotmt.serve.pieces import Pieces
from pivotmt.serve.refusals import invalid, too_long
from pivotmt.serve.request_parameters import RequestParameters, constant, post
from pivotmt.serve.service import Service
from pivotmt.serve.uploads import attachment
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Link, Segment

_STATIC = Path(__file__).parent / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_LONGEST_EDIT = 2 * LONGEST_PIECE
_LONGEST_COMPLETED = 1000  # characters; the work grows with the product of the two texts' lengths
_SETTLED_BYTES = 10  # that a translation and its links take in a request, for each character of the source


def routes(service: Service) -> list[Route]:
    return [
        post("/explain", service, _explain),
        post("/read_file", service, _read_file),
        post("/check_edit", service, _check_edit),
        post("/complete", service, _complete),
        post("/write_file", service, _write_file),
        constant("/models", _models(service)),
        *(_asset(path) for path in _STATIC.iterdir() if path.suffix in _TYPES),
    ]


def _asset(path: Path) -> Route:
    contents = path.read_bytes()

    async def endpoint(_: Request) -> Response:
        return Response(contents, media_type=_TYPES[path.suffix])

    return Route("/" + path.name.removesuffix("index.html"), endpoint)


def _models(service: Service) -> dict[str, Any]:
    catalogue, limits = service.catalogue, service.settings
    return {
        "models": [{"name": m.name, "source": m.source.code, "target": m.target.code} for m in catalogue.models],
        "languages": {
            language.code: {"name": language.name, "rightToLeft": is_right_to_left(language.code)}
            for language in catalogue.known.values()
        },
        "alternatives": limits.alternatives,
        "fileBytes": max(limits.body_bytes - _SETTLED_BYTES * limits.characters, limits.body_bytes // 2),
    }


async def _read_file(parameters: RequestParameters) -> dict[str, str]:
    """A file's text, with each wrapped paragraph on one line."""
    blocks = await parameters.service.files.read(parameters.upload())
    return {"text": "".join(block.plain_text() for block in blocks)}


async def _explain(parameters: RequestParameters) -> dict[str, Any]:
    model, document = await _sentences(parameters)
    sentences = document.segments
    lists = await parameters.service.batcher.all(Choices(model, parameters.alternatives(), explain=True), sentences)

    def answer() -> dict[str, Any]:
        best = [own[0] for own in lists]
        document.written(best, model.target.code)  # what cannot be written is refused before anyone works on it
        return {
            "sentences": [explained(model.translator, *own) for own in zip(sentences, lists, strict=True)],
            "gaps": document.gaps(best),
        }

    return await asyncio.to_thread(answer)


async def _check_edit(parameters: RequestParameters) -> dict[str, list[str]]:
    source, draft, edit = (_sentence(parameters.optional(name) or "") for name in ("q", "draft", "s"))
    fixed = parameters.values.get("fixed", [])
    if not (isinstance(fixed, list) and all(isinstance(words, str) and words in source for words in fixed)):
        raise invalid("fixed parameter must list stretches of q")
    return {"problems": problems(parameters.model_for(source).translator, source, fixed, draft, edit)}


async def _complete(parameters: RequestParameters) -> dict[str, str]:
    source, prefix = parameters.one_text(), parameters.optional("prefix") or ""
    if (size := max(len(source), len(prefix))) > _LONGEST_COMPLETED:
        raise too_long(size, _LONGEST_COMPLETED)
    task = Completion(parameters.model_for(source), prefix)
    return {"translatedText": (await parameters.service.batcher.all(task, [Segment(source)]))[0]}


async def _write_file(parameters: RequestParameters) -> Response:
    """The file again, with the translations that the client has settled on. The server keeps neither."""
    name = parameters.service.files.translated_name(parameters.upload())
    model, document = await _sentences(parameters)
    sentences = document.segments

    def contents() -> bytes:
        try:
            given = json.loads(parameters.required("sentences"))
            settled = [_settled(sentence, **own) for sentence, own in zip(sentences, given, strict=True)]
        except (ValueError, TypeError, RecursionError):
            raise invalid("sentences parameter does not fit the file; translate it again") from None
        return document.written(settled, model.target.code)

    return attachment(name, await asyncio.to_thread(contents))


async def _sentences(parameters: RequestParameters) -> tuple[Model, Pieces]:
    """The model, and the file or the text in sentences."""
    if "file" in parameters.values:
        blocks = await parameters.service.files.read(parameters.upload())
        model = parameters.model_for("".join(block.plain_text() for block in blocks))
        return model, await asyncio.to_thread(Pieces, blocks, model.sentences)
    model = parameters.model_for(text := parameters.one_text())
    return model, await asyncio.to_thread(Pieces.of_text, text, model.sentences)


def _settled(sentence: Segment, draft: str, links: list[list[int]], edit: str | None = None) -> Translation:
    own = [Link(*map(operator.index, link)) for link in links]
    if not all(
        0 <= start <= end <= len(draft) and 0 <= low <= high <= len(sentence.text) for start, end, low, high in own
    ):
        raise ValueError
    return revised(sentence, _sentence(draft) if edit else draft, own, edit and _sentence(edit))


def _sentence(text: str) -> str:
    if len(text) > _LONGEST_EDIT:
        raise too_long(len(text), _LONGEST_EDIT)
    return text
