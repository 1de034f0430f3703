"""pivotmt run: a Hydra experiment, or a sweep of them."""

import argparse
import functools
import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pivotmt.cli import options, process
from pivotmt.cli.score_tables import print_table, score_cells

EXAMPLE = "example: pivotmt run data.root=DIR source=fr target=de 'pivots=[en,es]' strategy=select out=RUN"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLE
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over values such as seed=1,2,3")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config instead of running")
    parser.add_argument("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    parser.add_argument("-p", "--package", help="with --cfg, print only this part")
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of your own configs")
    parser.add_argument("-cn", "--config-name", default="run", metavar="NAME", help="the primary config (default: run)")
    add_overrides(parser, encoding=True)


def add_overrides(parser: argparse.ArgumentParser, *, encoding: bool) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings to change, as in lm.order=4")
    options.add_shared(parser, seed=True, encoding=encoding)


def all_overrides(arguments: argparse.Namespace) -> list[str]:
    """Each shared flag is another way to write an override."""
    flags = options.flag_settings(arguments)
    if getattr(arguments, "encoding", "utf-8") != "utf-8":
        flags["data.encoding"] = arguments.encoding
    return [*arguments.overrides, *arguments.set, *(f"{key}={value}" for key, value in flags.items())]


@contextmanager
def _setup(config: dict[str, Any], quiet: bool, launcher: int) -> Iterator[Any]:
    if os.getpid() != launcher:
        process.prepare()
    with process.logging_to_stderr(quiet):
        yield options.start_torch(config)


def _basis(system: Mapping[str, Any]) -> Hashable:
    """What two systems must share for their scores to compare."""
    return system.get("test_set"), *system.get("signatures", {}).values()


def _print_blocks(headings: Sequence[str], rows: Iterable[tuple[Hashable, list[str]]]) -> int:
    """Print a table with a block of rows for each basis, and give the number of blocks."""
    blocks: dict[Hashable, list[list[str]]] = {}
    for basis, row in rows:
        blocks.setdefault(basis, []).append(row)
    blank = [""] * len(headings)
    print_table([headings, *[row for block in blocks.values() for row in (blank, *block)][1:]])
    return len(blocks)


def _print_scores(systems: Mapping[str, Mapping[str, Any]]) -> None:
    def row(name: str, system: Mapping[str, Any]) -> list[str]:
        others = (score_cells(system, metric)[0] for metric in ("chrf", "chrf++"))
        return [
            name + " †" * ("pretrained" in system),
            *score_cells(system, "bleu"),
            *others,
            f"{system['seconds']:.1f}",
        ]

    rows = [
        (_basis(own), row(name, own)) for name, own in systems.items() if own["kind"] not in ("ablation", "in-domain")
    ]
    if _print_blocks(["system", "BLEU", "95% interval", "chrF", "chrF++", "seconds"], rows) > 1:
        print("\nScores compare only within a block, which has one test set and one signature.")
    if any("pretrained" in system for system in systems.values()):
        print("† built with a pretrained model, which saw other text")


def _print_means(means: Sequence[Mapping[str, Any]], systems: Mapping[str, Mapping[str, Any]]) -> None:
    def row(mean: Mapping[str, Any]) -> list[str]:
        name = "/".join(filter(None, (mean["setting"], mean["system"])))
        bleu, *others = (f"{mean[metric]:.2f}" for metric in ("bleu", "chrf", "chrf++"))
        return [name, bleu, "{:.2f} to {:.2f}".format(*mean["bleu_range"]), *others, str(mean["seeds"])]

    if any(mean["seeds"] > 1 for mean in means):
        rows = [(frozenset(_basis(systems[name]) for name in mean["systems"]), row(mean)) for mean in means]
        print()
        _print_blocks(["mean over seeds", "BLEU", "range", "chrF", "chrF++", "seeds"], rows)


def run_and_print(
    overrides: Sequence[str], quiet: bool, config_name: str = "run", config_dir: str | None = None, sweep: bool = False
) -> None:
    with process.long_import():
        from pivotmt.experiment.hydra.launch import launch

    setup = functools.partial(_setup, quiet=quiet, launcher=os.getpid())
    out, results = launch(overrides, config_name, config_dir, sweep, setup)
    _print_scores(results["systems"])
    for name, system in results["systems"].items():
        if choice := system.get("choice"):
            print(f"{name} chose {choice['chosen']}: {choice['reason']}")
    _print_means(results.get("means", []), results["systems"])
    if findings := results.get("findings"):
        print("", *findings, sep="\n")
    print(f"\nThe report is {out / 'report.html'}")


def run(arguments: argparse.Namespace) -> None:
    overrides, name, folder = all_overrides(arguments), arguments.config_name, arguments.config_dir
    if arguments.cfg:
        from pivotmt.experiment.hydra.launch import show_config

        show_config(overrides, name, folder, arguments.cfg, arguments.package, arguments.resolve)
    else:
        run_and_print(overrides, arguments.quiet, name, folder, arguments.multirun)
