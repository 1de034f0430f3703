"""The JSON API, as LibreTranslate's clients expect it."""

import asyncio
from collections.abc import Sequence
from typing import Any

from starlette.routing import Route

from pivotmt.documents.document import Document
from pivotmt.documents.formats import FORMATS, html
from pivotmt.serve.languages import Language, detect
from pivotmt.serve.models import Choices, Model
from pivotmt.serve.pieces import Pieces
from pivotmt.serve.refusals import Refusal
from pivotmt.serve.request_parameters import RequestParameters, constant, post
from pivotmt.serve.service import Service
from pivotmt.translator.results import Translation

Pair = tuple[Language, Language]

_TYPING_PAUSE = 500  # milliseconds that a client should wait before it translates what is being typed


def routes(service: Service) -> list[Route]:
    return [
        post("/translate", service, _translate_or_greet),
        post("/translate_file", service, _translate_file),
        Route("/download_file/{token}", service.files.download),
        post("/detect", service, _detect),
        constant("/languages", _languages(service)),
        constant("/frontend/settings", _frontend_settings(service)),
        constant("/health", {"status": "ok"}),
    ]


async def _translate_or_greet(parameters: RequestParameters) -> dict[str, Any]:
    """Weblate saves a service only if it translates "test" from English to German, whatever pairs it offers."""
    q, *pair = map(parameters.values.get, ("q", "source", "target"))
    is_served = any([model.source.code, model.target.code] == pair for model in parameters.service.catalogue.models)
    if q in ("test", ["test"]) and pair == ["en", "de"] and not is_served:
        return {"translatedText": q}
    return await translate(parameters)


async def translate(parameters: RequestParameters) -> dict[str, Any]:
    texts, alternatives = parameters.texts(), parameters.alternatives()
    if (form := parameters.optional("format") or "text") not in ("text", "html"):
        raise Refusal(400, f"{form[:20]} format is not supported")
    pages = await asyncio.to_thread(lambda: list(map(html.parsed, texts))) if form == "html" else []
    versions = [[text] for text in texts]
    found = list(map(parameters.pair, [page.plain_text() for page in pages] or texts))
    for pair in dict.fromkeys(own[:2] for own in found):  # a list may mix languages
        numbers = [number for number, own in enumerate(found) if own[:2] == pair]
        if model := _model(parameters, pair):
            documents = [pages[number] if pages else Pieces.of_text(texts[number], model.pieces) for number in numbers]
            done = await _translated(parameters, model, documents, alternatives)
            for number, own_versions in zip(numbers, done, strict=True):
                versions[number] = [version.decode() for version in own_versions]
    answer: dict[str, list[Any]] = {"translatedText": [best for best, *_ in versions]}
    if detected := [_detection(source, confidence) for source, _, confidence in found if confidence is not None]:
        answer["detectedLanguage"] = detected
    if alternatives:
        answer["alternatives"] = [others for _, *others in versions]
    return answer if parameters.is_list else {name: only for name, (only,) in answer.items()}


async def _translate_file(parameters: RequestParameters) -> dict[str, str]:
    upload, files = parameters.upload(), parameters.service.files
    blocks = await files.read(upload)
    source, target, _ = parameters.pair("".join(block.plain_text() for block in blocks))
    if model := _model(parameters, (source, target)):
        contents = b"".join(best for best, *_ in await _translated(parameters, model, blocks, 0))
        token = files.offer(files.translated_name(upload), contents)
    else:
        token = files.offer(upload.name, upload.contents)
    return {"translatedFileUrl": str(parameters.request.url_for("download", token=token))}


def _model(parameters: RequestParameters, pair: Pair) -> Model | None:
    """The model for a pair, or None for text that is in the target language already."""
    catalogue, (source, target) = parameters.service.catalogue, pair
    if source is target and source not in catalogue.sources(target):
        return None
    return catalogue.model(source, target, parameters.optional("model"))


async def _translated(
    parameters: RequestParameters, model: Model, documents: Sequence[Document], alternatives: int
) -> list[list[bytes]]:
    """Each document's translation followed by its alternatives."""
    batcher, segments = parameters.service.batcher, [segment for own in documents for segment in own.segments]
    if alternatives:
        found = iter(await batcher.all(Choices(model, alternatives, explain=False), segments))
    else:
        found = ([best] for best in await batcher.all(model.translate, segments))
    versions = (_versions(own, [next(found) for _ in own.segments], model.target.code) for own in documents)
    is_quick = all(isinstance(own, Pieces) for own in documents)  # a file or a page takes a while to write
    return list(versions) if is_quick else await asyncio.to_thread(list, versions)


def _versions(document: Document, lists: list[list[Translation]], language: str) -> list[bytes]:
    """The document with every segment's best translation, then with every segment's second, and so on."""
    ranks = range(max(map(len, lists), default=1))
    chosen = ([own[rank if rank < len(own) else 0] for own in lists] for rank in ranks)
    return list(dict.fromkeys(document.written(translations, language) for translations in chosen))


async def _detect(parameters: RequestParameters) -> list[dict[str, Any]]:
    found = detect(" ".join(parameters.texts()), parameters.service.catalogue.languages)
    return [_detection(language, confidence) for language, confidence in found]


def _detection(language: Language, confidence: float) -> dict[str, Any]:
    return {"confidence": confidence, "language": language.code}


def _described(language: Language) -> dict[str, Any]:
    return {"code": language.code, "name": language.name}


def _languages(service: Service) -> list[dict[str, Any]]:
    models = service.catalogue.models
    return [
        _described(language) | {"targets": sorted({model.target.code for model in models if model.source is language})}
        for language in service.catalogue.languages
    ]


def _frontend_settings(service: Service) -> dict[str, Any]:
    first = service.catalogue.models[0]
    return {
        "charLimit": service.settings.characters,
        "frontendTimeout": _TYPING_PAUSE,
        "apiKeys": service.key is not None,
        "keyRequired": service.key is not None,
        "suggestions": bool(service.folders),
        "filesTranslation": True,
        "supportedFilesFormat": sorted(FORMATS),
        "language": {"source": _described(first.source), "target": _described(first.target)},
    }
