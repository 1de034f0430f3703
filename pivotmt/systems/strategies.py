"""Joining models by the strategy that a config names."""

from collections.abc import Sequence

from pivotmt.errors import InputError
from pivotmt.settings import Config
from pivotmt.systems.cascade import Cascade
from pivotmt.systems.data import DevSet
from pivotmt.systems.select import Select
from pivotmt.systems.translator import Translator


def join(
    paths: Sequence[Sequence[Translator]],
    config: Config,
    *,
    direct: Translator | None = None,
    dev: DevSet | None = None,
) -> Translator:
    cascades = [Cascade(list(legs)) for legs in paths]
    routes = [*cascades, *([direct] if direct else [])]
    if not cascades:
        raise InputError("there is no path to join; give at least one, such as fr-en then en-de")
    if len(ends := {f"{route.source}-{route.target}" for route in routes}) > 1:
        raise InputError(f"all paths must join the same two languages, but these join {' and '.join(sorted(ends))}")
    if config["strategy"]["name"] == "select":
        return Select(routes)
    if len(routes) > 1:
        raise InputError("a cascade follows one path; give only that path, or choose the strategy select")
    return cascades[0]
