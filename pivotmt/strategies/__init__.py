"""The ways to join models. A strategy is one module here, with `build(request)`, and one file in conf/strategy."""

import importlib
from collections.abc import Sequence

from pivotmt.errors import InputError
from pivotmt.settings import Config, choices
from pivotmt.strategies.request import Request
from pivotmt.translator.contract import Translator
from pivotmt.translator.dev import DevSet


def join(
    paths: Sequence[Sequence[Translator]],
    config: Config,
    *,
    direct: Translator | None = None,
    dev: DevSet | None = None,
    mono: Sequence[Sequence[str]] = (),
    names: Sequence[str] = (),
) -> Translator:
    """The paths, joined by the config's strategy."""
    if (name := config["strategy"]["name"]) not in choices("strategy"):
        raise InputError(f"there is no strategy '{name}'; choose from {', '.join(choices('strategy'))}")
    return built(Request([list(legs) for legs in paths], direct, dev, config, mono=mono, names=names))


def built(request: Request) -> Translator:
    """What the request's strategy builds."""
    return importlib.import_module(f"pivotmt.strategies.{request.name.replace('-', '_')}").build(request)
