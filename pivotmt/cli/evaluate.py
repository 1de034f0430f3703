"""pivotmt evaluate: BLEU and chrF with intervals, and each system's significance against the first."""

import argparse
import json
from typing import Any

from pivotmt.cli import options
from pivotmt.cli.tables import print_table, score_cells


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", metavar="REF", help="the reference translation")
    parser.add_argument("hypotheses", metavar="HYP", nargs="*", help="translations; the first is the baseline")
    options.add_references(parser)
    parser.add_argument("--lowercase", action="store_true", help="ignore case")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options.add_shared(parser, tensors=False)


def _evaluate(arguments: argparse.Namespace) -> dict[str, Any]:
    from pivotmt.metrics import bootstrap
    from pivotmt.metrics.scores import Scorer
    from pivotmt.text.files import read_parallel

    references, names = [arguments.reference, *arguments.ref], list(dict.fromkeys(arguments.hypotheses or ["-"]))
    texts = read_parallel(*references, *names, encoding=arguments.encoding)
    scorer = Scorer(texts[: len(references)], arguments.lowercase)
    systems: dict[str, Any] = {name: {} for name in names}
    for key, metric in scorer.metrics.items():
        estimates = bootstrap.estimates(metric, metric.statistics(*texts[len(references) :]))
        for system, estimate in zip(systems.values(), estimates, strict=True):
            p_value = None if estimate is estimates[0] else estimate.p_value(estimates[0])
            system |= {key: estimate.score, f"{key}_ci": estimate.interval, f"{key}_p": p_value}
    return {"systems": systems, "baseline": names[0], "signatures": bootstrap.signatures(scorer)}


def _print(results: dict[str, Any]) -> None:
    from pivotmt.metrics.bootstrap import SIGNIFICANCE_LEVEL

    paired = len(results["systems"]) > 1

    def cells(system: dict[str, Any], metric: str) -> list[str]:
        p_value = system[f"{metric}_p"]
        shown = "" if p_value is None else f"{p_value:.3f}{'*' if p_value < SIGNIFICANCE_LEVEL else ' '}"
        return score_cells(system, metric) + [shown] * paired

    beside = ["95% interval"] + ["p "] * paired
    rows = [[name, *cells(system, "bleu"), *cells(system, "chrf")] for name, system in results["systems"].items()]
    print_table([["system", "BLEU", *beside, "chrF", *beside], *rows])
    print()
    if paired:
        print(f"* differs from {results['baseline']} with p < {SIGNIFICANCE_LEVEL} (paired bootstrap)")
    print("BLEU", results["signatures"]["bleu"])
    print("chrF", results["signatures"]["chrf"])


def run(arguments: argparse.Namespace) -> None:
    results = _evaluate(arguments)
    if arguments.json:
        print(json.dumps(results, indent=2, ensure_ascii=False))
    else:
        _print(results)
