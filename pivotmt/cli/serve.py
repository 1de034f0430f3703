"""pivotmt serve: a web page, a JSON API for LibreTranslate's clients, and a line socket."""

import argparse
import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pivotmt.cli import options
from pivotmt.errors import InputError, missing_extra
from pivotmt.text.files import expanded

if TYPE_CHECKING:
    from pivotmt.translator.contract import Translator

KEY_VARIABLE = "PIVOTMT_API_KEY"
_EXTRA = ("starlette", "uvicorn", "python_multipart")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", metavar="MODEL", nargs="+", help="a model folder; the first for a pair is its default"
    )
    parser.add_argument("--host", metavar="ADDRESS", help="where to listen (default: loopback); any other needs a key")
    parser.add_argument("--port", type=int, metavar="N", help="the port (default: 5000; 0 takes a free one)")
    parser.add_argument("--socket-port", type=int, metavar="N", help="also open a line socket, for the first model")
    parser.add_argument("--preset", metavar="fast|default|best", help="the width of the search; wider is slower")
    options.add_glossary(parser)
    parser.add_argument("--learn", action="store_true", help="keep and learn the corrections that clients send")
    key = parser.add_mutually_exclusive_group()
    key.add_argument(
        "--api-key-file", metavar="FILE", help=f"a file with the key that clients need; or set {KEY_VARIABLE}"
    )
    key.add_argument("--api-key", metavar="KEY", help="the key itself, which other users of this machine can then see")
    options.add_shared(parser)


def _key(arguments: argparse.Namespace) -> str | None:
    from pivotmt.text.files import read_lines

    if arguments.api_key_file is not None:
        place, text = arguments.api_key_file, " ".join(read_lines(arguments.api_key_file, arguments.encoding))
    elif arguments.api_key is not None:
        place, text = "--api-key", arguments.api_key
    elif KEY_VARIABLE in os.environ:
        place, text = KEY_VARIABLE, os.environ[KEY_VARIABLE]
    else:
        return None
    if len(text.split()) != 1:
        raise InputError(f"{place} must hold one API key, with no spaces in it")
    return text.strip()


def _names(folders: Sequence[str]) -> dict[str, str]:
    """Each folder by its own name, numbered where that repeats. Clients are not shown the rest of the path."""
    named: dict[str, str] = {}
    for number, folder in enumerate(folders, 1):
        name = os.fsencode(Path(folder).absolute().name).decode(errors="replace")
        named[f"{name} ({number})" if name in named else name] = folder
    return named


def _model(folder: Path, arguments: argparse.Namespace) -> "Translator":
    import pivotmt
    from pivotmt.storage.manifest import read_manifest
    from pivotmt.translator.journal import compact

    opened = read_manifest(folder) if arguments.learn else None
    model = pivotmt.load(folder, arguments.device)
    if opened:
        compact(model, folder, opened)
    return model


def _models(arguments: argparse.Namespace) -> dict[str, "Translator"]:
    models = {name: _model(expanded(folder), arguments) for name, folder in _names(arguments.models).items()}
    if not arguments.glossary:
        return models
    glossary = options.glossary(arguments)
    pairs = {(model.source, model.target) for model in models.values()}
    if len(pairs) > 1 and len({tuple(glossary.entries(*pair)) for pair in pairs}) < len(pairs):
        raise InputError(
            f"{arguments.glossary} would give several pairs the same terms; head each column with its language"
        )
    return {name: model.with_glossary(glossary) for name, model in models.items()}


def run(arguments: argparse.Namespace) -> None:
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise missing_extra("serving needs its web framework", "serve")
    from pivotmt.serve.models import Catalogue
    from pivotmt.serve.server import Server, listening
    from pivotmt.serve.service import Service
    from pivotmt.serve.settings import ServerSettings
    from pivotmt.settings import build, load_config
    from pivotmt.settings.beam import Beam
    from pivotmt.storage import check_destination

    flags = {f"server.{name}": getattr(arguments, name) for name in ("host", "port", "socket_port")}
    config = load_config(arguments.settings | {name: value for name, value in flags.items() if value is not None})
    settings, key = build(ServerSettings, config["server"], "server"), _key(arguments)
    beam = build(Beam, config["decoder"], "decoder")
    learners = _names(arguments.models) if arguments.learn else {}
    folders = {name: check_destination(folder).absolute() for name, folder in learners.items()}
    with listening(settings, key) as ports:
        catalogue = Catalogue(_models(arguments), beam)
        catalogue.warm_up()
        Server(Service(catalogue, settings, key, folders), ports).run_until_stopped()
