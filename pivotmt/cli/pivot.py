"""pivotmt pivot: one model from paths of models."""

import argparse
import functools

from pivotmt.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--path", nargs="+", action="append", required=True, metavar="MODEL", help="a path's legs in order; may repeat"
    )
    parser.add_argument("--direct", metavar="MODEL", help="a model from the source straight to the target")
    parser.add_argument("--strategy", metavar="NAME", help="how to join them: a name in conf/strategy, such as select")
    options.add_dev(parser, "source and target sentences, for strategies that tune")
    parser.add_argument("--preset", default="default", metavar="default|best", help="best builds a costlier model")
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the folder to save it in")
    options.add_shared(parser, seed=True)


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.storage import check_destination, verify

    folder, dev = check_destination(arguments.output), options.dev_files(arguments)

    @functools.cache  # paths may share a leg
    def load(name: str) -> pivotmt.Translator:
        verify(name)
        return pivotmt.load(name, arguments.device)

    paths = [[load(leg) for leg in path] for path in arguments.path]
    direct = load(arguments.direct) if arguments.direct else None
    settings = {"preset": arguments.preset} | arguments.settings
    joined = pivotmt.pivot(
        paths, arguments.strategy, direct=direct, dev=dev, encoding=arguments.encoding, settings=settings
    )
    joined.save(folder)
