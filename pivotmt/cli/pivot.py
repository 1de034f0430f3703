"""pivotmt pivot: one model from paths of models."""

import argparse
import functools
import itertools
import logging

from pivotmt.cli import options
from pivotmt.cli.workload import BACKWARDS
from pivotmt.errors import InputError
from pivotmt.text.files import expanded

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--path",
        nargs="+",
        action="append",
        required=True,
        metavar="MODEL",
        help=f"a path's legs in order; may repeat. {BACKWARDS}MODEL is a teacher that translates the other way",
    )
    parser.add_argument("--direct", metavar="MODEL", help="a model from the source straight to the target")
    parser.add_argument("--strategy", metavar="NAME", help="how to join the paths, such as cascade (default: auto)")
    options.add_dev(parser, "source and target sentences to tune on")
    options.add_domain(parser)
    options.add_mono(parser)
    parser.add_argument(
        "--teacher-cache", metavar="DIR", help="a folder that keeps a neural leg's translations for later runs"
    )
    parser.add_argument("--preset", metavar="default|best", help="best builds a costlier model")
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the folder to save the model in")
    options.add_shared(parser, seed=True)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.storage import check_destination
    from pivotmt.strategies.joining.teacher_cache import kept_beside

    folder, dev = check_destination(arguments.output, pivotmt.Translator), options.dev_files(arguments)
    options.require_files(*arguments.mono, *arguments.domain or ())
    for name in filter(None, itertools.chain(*arguments.path, [arguments.direct])):
        if expanded(name.removeprefix(BACKWARDS)).resolve() == folder.resolve():
            raise InputError(f"-o {arguments.output} would overwrite one of the models to join; name another folder")
    if arguments.teacher_cache and expanded(arguments.teacher_cache).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"--teacher-cache would put your text inside {arguments.output}; name another folder")

    @functools.cache  # paths may share a leg
    def load(name: str) -> pivotmt.Translator:
        if name.startswith(BACKWARDS):
            return pivotmt.backwards(load(name.removeprefix(BACKWARDS)))
        return pivotmt.load(name, arguments.device, mapped=True)

    paths = [[load(leg) for leg in path] for path in arguments.path]
    direct = load(arguments.direct) if arguments.direct else None
    with kept_beside(folder):
        joined = pivotmt.pivot(
            paths,
            arguments.strategy,
            direct=direct,
            dev=dev,
            domain=arguments.domain,
            mono=arguments.mono,
            teacher_cache=arguments.teacher_cache,
            encoding=arguments.encoding,
            settings=arguments.settings,
        )
        joined.save(folder)
    logger.info("saved the model in %s", folder)
