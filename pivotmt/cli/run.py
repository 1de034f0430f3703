"""pivotmt run: a Hydra experiment, or a sweep of them."""

import argparse
import functools
import os
from collections.abc import Iterator, Sequence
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


def _print_means(means: Sequence[dict[str, Any]]) -> None:
    if not any(row["seeds"] > 1 for row in means):
        return
    rows = [
        [
            "/".join(filter(None, (row["setting"], row["system"]))),
            f"{row['bleu']:.2f}",
            "{:.2f} to {:.2f}".format(*row["bleu_range"]),
            f"{row['chrf']:.2f}",
            str(row["seeds"]),
        ]
        for row in means
    ]
    print()
    print_table([["mean over seeds", "BLEU", "range", "chrF", "seeds"], *rows])


def run_and_print(
    overrides: Sequence[str], quiet: bool, config_name: str = "run", config_dir: str | None = None, sweep: bool = False
) -> None:
    with process.long_import():
        from pivotmt.experiment.hydra.launch import launch

    setup = functools.partial(_setup, quiet=quiet, launcher=os.getpid())
    out, results = launch(overrides, config_name, config_dir, sweep, setup)
    rows = [
        [
            name + " †" * ("pretrained" in system),
            *score_cells(system, "bleu"),
            score_cells(system, "chrf")[0],
            f"{system['seconds']:.1f}",
        ]
        for name, system in results["systems"].items()
        if system["kind"] not in ("ablation", "in-domain")
    ]
    print_table([["system", "BLEU", "95% interval", "chrF", "seconds"], *rows])
    if any("pretrained" in system for system in results["systems"].values()):
        print("† built with a pretrained model, which saw other text")
    for name, system in results["systems"].items():
        if choice := system.get("choice"):
            print(f"{name} chose {choice['chosen']}: {choice['reason']}")
    _print_means(results.get("means", []))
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
