"""The JSON API, as LibreTranslate's clients expect it."""

from collections.abc import Sequence
from typing import Any

from starlette.routing import Route

from pivotmt.bulk.layout import filled
from pivotmt.serve.files import SUFFIXES
from pivotmt.serve.languages import Language, detect
from pivotmt.serve.models import Choices
from pivotmt.serve.outline import Outline, without_markup
from pivotmt.serve.parameters import Parameters, constant, post
from pivotmt.serve.refusals import Refusal
from pivotmt.serve.service import Service, all_pieces, by_outline
from pivotmt.systems.translator import Translation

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


async def _translate(parameters: Parameters) -> dict[str, Any]:
    texts, alternatives = parameters.texts(), parameters.alternatives()
    if (form := parameters.optional("format") or "text") not in ("text", "html"):
        raise Refusal(400, f"{form[:20]} format is not supported")
    versions, detected = await _translated(parameters, texts, form == "html", alternatives)
    answer: dict[str, list[Any]] = {"translatedText": [best for best, *_ in versions]}
    if detected:
        answer["detectedLanguage"] = [detected] * len(texts)
    if alternatives:
        answer["alternatives"] = [others for _, *others in versions]
    return answer if parameters.is_list else {name: only for name, (only,) in answer.items()}


async def _translate_file(parameters: Parameters) -> dict[str, str]:
    upload, files = parameters.upload(), parameters.service.files
    slots = await files.read(upload, keep_markup=True)
    versions, _ = await _translated(parameters, [slot.text for slot in slots if slot.text], upload.is_html, 0)
    token = files.offer(upload, filled(slots, (best for best, *_ in versions)))
    return {"translatedFileUrl": str(parameters.request.url_for("download", token=token))}


async def _translated(
    parameters: Parameters, texts: list[str], is_html: bool, alternatives: int
) -> tuple[list[list[str]], dict[str, Any] | None]:
    """Each text's translation followed by its alternatives, and the language if it was detected."""
    service = parameters.service
    source, target, confidence = parameters.pair(" ".join(map(without_markup, texts) if is_html else texts))
    detected = None if confidence is None else _detection(source, confidence)
    if source is target and source not in service.catalogue.sources(target):
        return [[text] for text in texts], detected
    model = service.catalogue.model(source, target, parameters.optional("model"))
    outlines = [Outline(model.sentences, is_html=is_html).read(text) for text in texts]
    if alternatives:
        lists = await service.batcher.all(Choices(model, alternatives, explain=False), all_pieces(outlines))
        return [_versions(outline, own) for outline, own in by_outline(outlines, lists)], detected
    best = await service.batcher.all(model.translate, all_pieces(outlines))
    return [[outline.filled(own)] for outline, own in by_outline(outlines, best)], detected


def _versions(outline: Outline, lists: Sequence[list[Translation]]) -> list[str]:
    """The text with every piece's best translation, then with every piece's second, and so on."""
    ranks = range(max(map(len, lists), default=1))
    return list(
        dict.fromkeys(outline.filled(own[rank if rank < len(own) else 0].text for own in lists) for rank in ranks)
    )


async def _detect(parameters: Parameters) -> list[dict[str, Any]]:
    found = detect(" ".join(parameters.texts()), parameters.service.catalogue.languages)
    return [_detection(language, confidence) for language, confidence in found]


def _detection(language: Language, confidence: float) -> dict[str, Any]:
    return {"confidence": confidence, "language": language.code}


async def _suggest(_: Parameters) -> None:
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
