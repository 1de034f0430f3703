"""LibreTranslate's /suggest, by which a model learns a correction, and /unsuggest, which takes one back."""

import asyncio
import functools
import logging
import re

from starlette.routing import Route

from pivotmt.errors import InputError
from pivotmt.serve.models import LONGEST_PIECE
from pivotmt.serve.refusals import Refusal, invalid, too_long
from pivotmt.serve.request_parameters import RequestParameters, post
from pivotmt.serve.service import Service
from pivotmt.translator.journal import Change, recorded

logger = logging.getLogger(__name__)


def routes(service: Service) -> list[Route]:
    paths = {"/suggest": False, "/unsuggest": True}
    return [post(path, service, functools.partial(_correct, forget=forget)) for path, forget in paths.items()]


async def _correct(parameters: RequestParameters, forget: bool) -> dict[str, bool]:
    service = parameters.service
    if not service.folders:
        raise Refusal(403, "Suggestions are disabled on this server.")
    sources, targets = _lines(parameters, "q", LONGEST_PIECE), _lines(parameters, "s", 2 * LONGEST_PIECE)
    if len(sources) != len(targets):
        raise invalid(f"q has {len(sources)} lines of text, but s has {len(targets)}")
    model = parameters.model_for(" ".join(sources))

    def record() -> None:  # it runs to its end, even if the client hangs up
        try:
            change = Change(sources, targets, forget)
            model.translator, _ = recorded(model.translator, service.folders[model.name], change)
        except InputError as error:
            if not isinstance(error.__cause__, OSError):
                raise
            logger.error("%s", error)  # it names the folder, which is no client's business
            raise Refusal(500, "The server cannot keep the correction; its log says why") from None

    await asyncio.get_running_loop().run_in_executor(service.learner, record)
    return {"success": True}


def _lines(parameters: RequestParameters, name: str, longest: int) -> list[str]:
    text, limits = parameters.required(name), parameters.service.settings
    if not (lines := [line for line in map(str.strip, re.split(r"[\r\n]", text)) if line]):
        raise invalid(f"missing {name} parameter")
    for size, limit in (len(text), limits.characters), (len(lines), limits.texts), (max(map(len, lines)), longest):
        if size > limit:
            raise too_long(size, limit)
    return lines
