"""Apertium's one route, which OmegaT can call without a plugin."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pivotmt.serve import libretranslate
from pivotmt.serve.refusals import Refusal
from pivotmt.serve.request_parameters import RequestParameters, values_of
from pivotmt.serve.service import Service


def routes(service: Service) -> list[Route]:
    async def endpoint(request: Request) -> Response:
        if "sec-fetch-site" in request.headers:  # any site could make a browser GET this, with no Origin to check
            raise Refusal(403, "This route is not for browsers; POST to /translate")
        try:
            given = await values_of(request)
            source, _, target = str(given.get("langpair", "")).partition("|")
            values = {"q": given.get("q"), "source": source, "target": target, "api_key": given.get("key")}
            parameters = RequestParameters(service, request, values)
            parameters.check_key()
            answer, status, details = await libretranslate.translate(parameters), 200, None
        except Refusal as refusal:  # OmegaT shows the cause only if HTTP's own status is 200
            answer, status, details = None, refusal.status, str(refusal)
        return JSONResponse({"responseData": answer, "responseStatus": status, "responseDetails": details})

    return [Route("/apertium/translate", endpoint)]
