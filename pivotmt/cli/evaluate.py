"""pivotmt evaluate: scores with intervals and significance, and what each system failed to carry over."""

import argparse
import json
import logging
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, Literal

from pivotmt.cli import options
from pivotmt.cli.score_tables import print_table, score_cells

logger = logging.getLogger(__name__)

_SAMPLE_LINES = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", metavar="REF", help="the reference translation")
    parser.add_argument("hypotheses", metavar="HYP", nargs="*", help="translations; the first is the baseline")
    options.add_references(parser)
    parser.add_argument(
        "--source",
        metavar="FILE",
        help="the text that was translated; adds untranslated words, and changed numbers, names and placeholders",
    )
    parser.add_argument("--lowercase", action="store_true", help="ignore case")
    parser.add_argument("--normalize", action="store_true", help="compose accents, and take ’ for ', in every file")
    parser.add_argument(
        "--tokenize", choices=("13a", "intl", "zh", "char", "none"), help="BLEU's tokeniser (default: by REF's script)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    options.add_shared(parser, tensors=False)


def _evaluate(arguments: argparse.Namespace) -> dict[str, Any]:
    from pivotmt.metrics import bootstrap
    from pivotmt.metrics.scores import Scorer, blank_references, length_ratio
    from pivotmt.text.files import display_name, read_parallel

    references, names = [arguments.reference, *arguments.ref], list(dict.fromkeys(arguments.hypotheses or ["-"]))
    source = [] if arguments.source is None else [arguments.source]
    texts = read_parallel(*references, *names, *source, encoding=arguments.encoding)
    source_lines = texts.pop() if source else None
    if arguments.normalize:
        texts = [[unicodedata.normalize("NFC", line).replace("’", "'") for line in lines] for lines in texts]
    else:
        _compare_coding([*references, *names], texts)
    scorer = Scorer(texts[: len(references)], arguments.lowercase, arguments.tokenize)
    blanks = {name: blank_references(display_name(name), lines) for name, lines in zip(references, texts, strict=False)}
    for _, warning in blanks.values():
        if warning:
            logger.warning("%s", warning)
    hypotheses = texts[len(references) :]
    scored = [(metric, own) for metric in scorer.metrics.values() for own in metric.statistics(*hypotheses)]
    found = iter(bootstrap.joint_estimates(scored))
    systems: dict[str, Any] = {name: {} for name in names}
    for key in scorer.metrics:
        estimates = [next(found) for _ in names]
        for system, estimate in zip(systems.values(), estimates, strict=True):
            p_value = None if estimate is estimates[0] else estimate.p_value(estimates[0])
            system |= {key: estimate.score, f"{key}_ci": estimate.interval, f"{key}_p": p_value}
    check = _checker(source_lines, scorer.references)
    for system, lines in zip(systems.values(), hypotheses, strict=True):
        system["length_ratio"] = length_ratio(lines, scorer.references)
        system["untranslated"], system["changed"] = check(lines)
    signatures = {key: text + "|norm:yes" * arguments.normalize for key, text in bootstrap.signatures(scorer).items()}
    results = {"systems": systems, "baseline": names[0], "signatures": signatures}
    blank = {name: numbers for name, (numbers, _) in blanks.items() if numbers}
    return results | ({"blank_references": blank} if blank else {})


def _checker(source: list[str] | None, references: Sequence[Sequence[str]]) -> Callable[[list[str]], tuple[Any, Any]]:
    if source is None:
        return lambda _: (None, None)
    from pivotmt.metrics.faithfulness import Original

    return Original(source, references).check


def _compare_coding(names: list[str], texts: list[list[str]]) -> None:
    """Warn of files that code accents or apostrophes differently, since sacreBLEU compares code points."""
    from pivotmt.text.files import display_name

    samples = ["\n".join(lines[:: 1 + len(lines) // _SAMPLE_LINES]) for lines in texts]
    habits: list[tuple[str, str, Callable[[str], int]]] = [
        ("decomposed accents", "composed ones", lambda text: _change(text, "NFC") - _change(text, "NFD")),
        ("curly apostrophes", "straight ones", lambda text: text.count("’") - text.count("'")),
    ]
    for one, other, leaning in habits:
        leanings = sorted(zip(map(leaning, samples), map(display_name, names), strict=True))
        if leanings[0][0] < 0 < leanings[-1][0]:
            message = "%s has %s and %s has %s, which sacreBLEU counts as errors; --normalize ignores the difference"
            logger.warning(message, leanings[-1][1], one, leanings[0][1], other)


def _change(text: str, form: Literal["NFC", "NFD"]) -> int:
    return abs(len(unicodedata.normalize(form, text)) - len(text))


def _print(results: dict[str, Any]) -> None:
    from pivotmt.metrics.bootstrap import SIGNIFICANCE_LEVEL
    from pivotmt.settings.tuning import METRIC_NAMES

    paired = len(results["systems"]) > 1

    def cells(system: dict[str, Any], metric: str) -> list[str]:
        p_value = system[f"{metric}_p"]
        shown = "" if p_value is None else f"{p_value:.3f}{'*' if p_value < SIGNIFICANCE_LEVEL else ' '}"
        return score_cells(system, metric) + [shown] * paired

    beside = ["95% interval"] + ["p "] * paired
    headings = [cell for name in METRIC_NAMES.values() for cell in (name, *beside)]
    rows = [
        [name, *(cell for metric in METRIC_NAMES for cell in cells(system, metric))]
        for name, system in results["systems"].items()
    ]
    print_table([["system", *headings], *rows])
    print()
    _print_checks(results["systems"])
    print()
    if paired:
        print(f"* differs from {results['baseline']} with p < {SIGNIFICANCE_LEVEL} (paired bootstrap)")
    for name, numbers in results.get("blank_references", {}).items():
        print(f"blank references in {name}: {len(numbers):,}")
    for metric, name in METRIC_NAMES.items():
        print(name, results["signatures"][metric])


def _print_checks(systems: dict[str, Any]) -> None:
    def cells(system: dict[str, Any]) -> dict[str, str]:
        own = {"length ratio": "-" if system["length_ratio"] is None else f"{system['length_ratio']:.3f}"}
        if system["changed"]:
            own["untranslated"] = f"{system['untranslated']:.1%}"
            own |= {f"changed {kind}": f"{count:,}" for kind, count in system["changed"].items()}
        return own

    first = next(iter(systems.values()))
    print_table([["system", *cells(first)], *([name, *cells(system).values()] for name, system in systems.items())])
    if not first["changed"]:
        print("add --source FILE to count untranslated words, and changed numbers, names and placeholders")


def run(arguments: argparse.Namespace) -> None:
    results = _evaluate(arguments)
    if arguments.json:
        print(json.dumps(results, indent=2, ensure_ascii=False))
    else:
        _print(results)
