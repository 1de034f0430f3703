"""pivotmt demo: the experiment of conf/experiment/demo.yaml."""

import argparse

from pivotmt.cli.run import add_overrides, all_overrides, run_and_print


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", metavar="DIR", help="where to write (default: runs/demo)")
    add_overrides(parser, encoding=False)


def run(arguments: argparse.Namespace) -> None:
    out = [f"out={arguments.out}"] if arguments.out else []
    run_and_print(["experiment=demo", *all_overrides(arguments), *out], arguments.quiet)
