"""The web page, and the routes that it needs beyond LibreTranslate's."""

from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pivotmt.documents.document import is_right_to_left
from pivotmt.documents.formats.plain import line_by_line
from pivotmt.serve.languages import public_code
from pivotmt.serve.models import Choices
from pivotmt.serve.refusals import invalid
from pivotmt.serve.request_parameters import RequestParameters, constant, post
from pivotmt.serve.service import Service
from pivotmt.translator.results import Translation

_STATIC = Path(__file__).parent / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def routes(service: Service) -> list[Route]:
    return [
        post("/explain", service, _explain),
        post("/read_file", service, _read_file),
        constant("/models", _models(service)),
        *(_asset(path) for path in _STATIC.iterdir() if path.suffix in _TYPES),
    ]


def _asset(path: Path) -> Route:
    contents = path.read_bytes()

    async def endpoint(_: Request) -> Response:
        return Response(contents, media_type=_TYPES[path.suffix])

    return Route("/" + path.name.removesuffix("index.html"), endpoint)


def _models(service: Service) -> dict[str, Any]:
    catalogue = service.catalogue
    return {
        "models": [{"name": m.name, "source": m.source.code, "target": m.target.code} for m in catalogue.models],
        "languages": {
            language.code: {"name": language.name, "rightToLeft": is_right_to_left(language.code)}
            for language in catalogue.known.values()
        },
        "alternatives": service.settings.alternatives,
        "bodyBytes": service.settings.body_bytes,
    }


async def _read_file(parameters: RequestParameters) -> dict[str, str]:
    """A file's text, with each wrapped paragraph on one line."""
    blocks = await parameters.service.files.read(parameters.upload())
    return {"text": "".join(block.plain_text() for block in blocks)}


async def _explain(parameters: RequestParameters) -> dict[str, Any]:
    if parameters.is_list:
        raise invalid("q parameter must be one text")
    service, (text,) = parameters.service, parameters.texts()
    source, target, _ = parameters.pair(text)
    model = service.catalogue.model(source, target, parameters.optional("model"))
    document = line_by_line(text, model.sentences)
    lists = await service.batcher.all(Choices(model, parameters.alternatives(), explain=True), document.segments)
    # What a sentence's part holds beyond its translation is the start of the gap after it.
    first, *parts = document.filled_parts((own[0] for own in lists), target.code)
    gaps = [part.removeprefix(own[0].text) + gap for own, part, gap in zip(lists, parts[::2], parts[1::2], strict=True)]
    return {
        "sentences": [
            {"source": sentence.text, "translations": list(map(_explained, translations))}
            for sentence, translations in zip(document.segments, lists, strict=True)
        ],
        "gaps": [first, *gaps],
    }


def _explained(translation: Translation) -> dict[str, Any]:
    hops = [
        {
            "source": public_code(hop.source),
            "target": public_code(hop.target),
            "text": hop.text,
            "phrases": [(phrase.source, phrase.target, phrase.unknown) for phrase in hop.phrases],
        }
        for hop in translation.hops
    ]
    return {"text": translation.text, "unknown": translation.unknown, "hops": hops}
