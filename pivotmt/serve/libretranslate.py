"""The JSON API, as LibreTranslate's clients expect it."""

import asyncio
import itertools
from collections.abc import Sequence
from typing import Any

from starlette.routing import Route

from pivotmt.bulk.layout import filled
from pivotmt.serve.languages import Language, detect
from pivotmt.serve.markup import Markup, without_markup
from pivotmt.serve.models import Choices
from pivotmt.serve.outline import Outline, Pieces, all_pieces, by_outline
from pivotmt.serve.refusals import Refusal
from pivotmt.serve.request_parameters import RequestParameters, constant, post
from pivotmt.serve.service import Service
from pivotmt.serve.uploads import SUFFIXES

Pair = tuple[Language, Language]

_TYPING_PAUSE = 500  # milliseconds that a client should wait before it translates what is being typed


def routes(service: Service) -> list[Route]:
    return [
        post("/translate", service, _translate),
        post("/translate_file", service, _translate_file),
        Route("/download_file/{token}", service.files.download),
        post("/detect", service, _detect),
        post("/suggest", service, _suggest),
        constant("/languages", _languages(service)),
        constant("/frontend/settings", _frontend_settings(service)),
        constant("/health", {"status": "ok"}),
    ]


async def _translate(parameters: RequestParameters) -> dict[str, Any]:
    texts, alternatives = parameters.texts(), parameters.alternatives()
    if (form := parameters.optional("format") or "text") not in ("text", "html"):
        raise Refusal(400, f"{form[:20]} format is not supported")
    is_html, versions = form == "html", [[text] for text in texts]
    found = [parameters.pair(without_markup(text) if is_html else text) for text in texts]
    for pair in dict.fromkeys(own[:2] for own in found):  # a list may mix languages
        numbers = [number for number, own in enumerate(found) if own[:2] == pair]
        done = await _translated(parameters, pair, [texts[number] for number in numbers], is_html, alternatives)
        for number, own_versions in zip(numbers, done, strict=True):
            versions[number] = own_versions
    answer: dict[str, list[Any]] = {"translatedText": [best for best, *_ in versions]}
    if detected := [_detection(source, confidence) for source, _, confidence in found if confidence is not None]:
        answer["detectedLanguage"] = detected
    if alternatives:
        answer["alternatives"] = [others for _, *others in versions]
    return answer if parameters.is_list else {name: only for name, (only,) in answer.items()}


async def _translate_file(parameters: RequestParameters) -> dict[str, str]:
    upload, files = parameters.upload(), parameters.service.files
    slots = await files.read(upload, keep_markup=True)
    texts = [slot.text for slot in slots if slot.text]
    source, target, _ = parameters.pair(" ".join(map(without_markup, texts) if upload.is_html else texts))
    versions = await _translated(parameters, (source, target), texts, upload.is_html, 0)
    token = files.offer(upload, filled(slots, (best for best, *_ in versions)))
    return {"translatedFileUrl": str(parameters.request.url_for("download", token=token))}


async def _translated(
    parameters: RequestParameters, pair: Pair, texts: list[str], is_html: bool, alternatives: int
) -> list[list[str]]:
    """Each text's translation followed by its alternatives."""
    service, (source, target) = parameters.service, pair
    if source is target and source not in service.catalogue.sources(target):
        return [[text] for text in texts]
    model = service.catalogue.model(source, target, parameters.optional("model"))
    outlines: list[Pieces] = [
        Markup(model.sentences, text) if is_html else Outline(model.sentences).read(text) for text in texts
    ]
    if alternatives:
        choices = await service.batcher.all(Choices(model, alternatives, explain=False), all_pieces(outlines))
        lists = [[translation.text for translation in own] for own in choices]
    else:
        lists = [[best] for best in await service.batcher.all(model.translate, all_pieces(outlines))]
    versions = itertools.starmap(_versions, by_outline(outlines, lists))
    return await asyncio.to_thread(list, versions) if is_html else list(versions)  # placing tags takes a while


def _versions(outline: Pieces, lists: Sequence[list[str]]) -> list[str]:
    """The text with every piece's best translation, then with every piece's second, and so on."""
    ranks = range(max(map(len, lists), default=1))
    return list(dict.fromkeys(outline.filled(own[rank if rank < len(own) else 0] for own in lists) for rank in ranks))


async def _detect(parameters: RequestParameters) -> list[dict[str, Any]]:
    found = detect(" ".join(parameters.texts()), parameters.service.catalogue.languages)
    return [_detection(language, confidence) for language, confidence in found]


def _detection(language: Language, confidence: float) -> dict[str, Any]:
    return {"confidence": confidence, "language": language.code}


async def _suggest(_: RequestParameters) -> None:
    raise Refusal(403, "Suggestions are disabled on this server.")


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
        "suggestions": False,
        "filesTranslation": True,
        "supportedFilesFormat": SUFFIXES,
        "language": {"source": _described(first.source), "target": _described(first.target)},
    }
