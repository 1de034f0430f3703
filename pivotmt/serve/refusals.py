"""What a client is told when its request fails, and what the log is told."""

import logging
import traceback

from pivotmt.errors import InputError

logger = logging.getLogger(__name__)


class Refusal(Exception):
    """An HTTP status with a message. It may quote the client's text, so it is never logged."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def invalid(problem: str) -> Refusal:
    return Refusal(400, f"Invalid request: {problem}")


def too_long(size: int, limit: int) -> Refusal:
    return invalid(f"request ({size}) exceeds text limit ({limit})")


def crowded() -> Refusal:
    return Refusal(503, "The server is busy: it has too many connections; try again shortly")


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    return invalid(str(error)) if isinstance(error, InputError) else fault(error)


def fault(error: BaseException) -> Refusal:
    """Log where our own code failed, without the error's message, which may hold a client's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("a request failed with %s at\n%s", type(error).__name__, frames.rstrip())
    return Refusal(500, "Cannot translate text: the server failed; its log says where")
