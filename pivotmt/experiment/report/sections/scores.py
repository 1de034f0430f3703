"""Scores and their differences, always among systems that are comparable."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pivotmt.experiment.outcome import Outcome
from pivotmt.experiment.report.blocks import Block, Cell, Curves, Figure, Fold, Intervals, Row, Table, number
from pivotmt.experiment.report.subject import STARS, Comparable, Subject, all_scores, bleu_plot, gain
from pivotmt.experiment.scoring.comparison import gain_over
from pivotmt.metrics.bootstrap import SIGNIFICANCE_LEVEL
from pivotmt.settings.tuning import METRIC_NAMES

_MOST_UNFOLDED = 10  # systems in the table of significance


def _verdict(group: Comparable) -> Iterator[str]:
    best, *others = group.systems
    if others:
        rival = group.baseline if group.baseline in others else others[0]
        lead = gain_over(group.systems, best, rival)
        verdict = "unlikely to be chance" if lead["p"] < SIGNIFICANCE_LEVEL else "which could be chance"
        yield (
            f"{best} scores highest, with {group.systems[best].bleu:.2f} BLEU. Its lead over {rival} is "
            f"{lead['gain']:.2f}, {verdict} (p = {lead['p']:.3f})."
        )


def scores(subject: Subject) -> Iterator[Block]:
    if subject.groups:
        yield (
            "Each score says, from 0 to 100, how closely a system's translation of the test set matches a human one, "
            "the reference. BLEU compares words, chrF characters, and chrF++ both. The small figures are 95% intervals."
        )
    if len(subject.groups) > 1:
        yield (
            f"These systems fall into {len(subject.groups)} groups, which differ in their test set or in how they were "
            "scored. A score in one group cannot be compared with a score in another."
        )
    for group in subject.groups:
        yield from group.heading()
        yield from _verdict(group)
        rows: list[Row] = [
            {"System": subject.system(name), **all_scores(outcome), "Seconds": number(outcome.seconds, ".1f")}
            for name, outcome in group.systems.items()
        ]
        yield Table(f"scores{group.suffix}", "Scores, and the time to translate the test set", rows, basis=group.basis)
        yield bleu_plot(f"scores-plot{group.suffix}", group.systems, group.basis)
        yield Fold("Signatures, which say how sacreBLEU was set", group.basis.split("; "), bool(group.suffix))
        for name, outcome in group.systems.items():
            if outcome.lines_from_memory:
                yield f"{name} took {outcome.lines_from_memory:,} of {len(outcome.lines):,} lines from memory."


def _changed(outcome: Outcome) -> Mapping[str, Any]:
    return outcome.changed or {}


def checks(subject: Subject) -> Iterator[Block]:
    groups = [group for group in subject.groups if any(own.length_ratio is not None for own in group.systems.values())]
    if groups:
        yield (
            "A translation can score well and still change a fact. The length ratio is its characters over the "
            "reference's. Untranslated is the share of the source's words that it copied, where the reference did not. "
            "The other columns count the numbers, names and placeholders that were lost, altered or invented."
        )
    for group in groups:
        yield from group.heading()
        rows: list[Row] = [
            {
                "System": subject.system(name),
                "Length ratio": number(outcome.length_ratio, ".3f"),
                "Untranslated": number(outcome.untranslated, ".1%"),
                **{f"Changed {kind}": number(count, ",") for kind, count in _changed(outcome).items()},
            }
            for name, outcome in group.systems.items()
        ]
        yield Table(f"checks{group.suffix}", "Length, untranslated words and changed facts", rows, basis=group.label)


def gains(subject: Subject) -> Iterator[Block]:
    rows: list[Row] = [
        {"System": subject.system(name), "Against": f"{each['over']} ({each['role']})", "Gain": gain(each)}
        for name, outcome in subject.explained.items()
        for each in outcome.gains or ()
    ]
    if rows:
        yield f"What each system gains over the simpler ones that could take its place. {STARS}"
        yield Table("gains", "Gains in BLEU", rows, basis=subject.groups[0].basis)


def significance(subject: Subject) -> Iterator[Block]:
    if groups := [group for group in subject.groups if len(group.systems) > 1]:
        yield f"{STARS} Systems whose intervals overlap can still differ, since the test pairs their sentences."
    for group in groups:
        yield from group.heading()
        systems = group.systems
        rows: list[Row] = [
            {"System": subject.system(name)}
            | {other: gain(gain_over(systems, name, other)) if other != name else "" for other in systems}
            for name in systems
        ]
        table = Table(f"significance{group.suffix}", "The row's BLEU less the column's", rows, basis=group.basis)
        yield table if len(rows) <= _MOST_UNFOLDED else Fold(f"Every pair of the {len(rows)} systems", [table])


def speed(subject: Subject) -> Iterator[Block]:
    systems = subject.groups[0].systems if subject.explained and subject.groups else {}
    if len(systems) > 1 and "resources" not in subject.results:
        yield "Higher and further left is better."
        series = {name: [(outcome.seconds, outcome.bleu)] for name, outcome in systems.items()}
        across = "seconds to translate the test set"
        yield Curves("speed-plot", "BLEU against time", across, "BLEU", series, basis=subject.groups[0].basis)
    for name, outcome in subject.explained.items():
        if figures := outcome.fallback:
            yield (
                f"{name} rerouted {figures['rerouted']:,} of {len(outcome.lines):,} sentences "
                f"({figures['share']:.1%}). It took {outcome.seconds:.1f} s, and translating everything along every "
                f"path took {figures['seconds_of_all_paths']:.1f} s."
            )


def _sweep_plot(name: str, means: Sequence[Mapping[str, Any]], keys: str, basis: str) -> Figure:
    """Lines over settings that are numbers, and otherwise a row for each setting and system."""
    if not all(re.fullmatch(r"\d+(\.\d+)?", mean["setting"]) for mean in means):
        rows = {f"{own['system']}, {own['setting']}".rstrip(", "): (own["bleu"], *own["bleu_range"]) for own in means}
        caption = (
            "BLEU"
            + f" by {keys}" * bool(keys)
            + ", with its range over the seeds" * any(mean["seeds"] > 1 for mean in means)
        )
        return Intervals(name, caption, "BLEU", rows, basis=basis)
    series: dict[str, list[tuple[float, float]]] = {}
    for mean in means:
        series.setdefault(mean["system"], []).append((float(mean["setting"]), mean["bleu"]))
    values = [float(mean["setting"]) for mean in means]
    return Curves(
        name, f"BLEU against {keys}", keys, "BLEU", series, log=0 < 4 * min(values) <= max(values), basis=basis
    )


def _mean_row(mean: Mapping[str, Any], keys: str) -> Row:
    low, high = mean["bleu_range"]
    seeded = mean["seeds"] > 1
    spread = f"{low:.2f}–{high:.2f}" if mean["distinct_outputs"] > 1 else "identical"
    bleu = Cell(f"{mean['bleu']:.2f}", spread, {"": mean["bleu"], "lowest": low, "highest": high})
    return {
        "System": Cell(mean["system"], "†" * bool(mean["pretrained"])),
        keys: mean["setting"] or None,
        **{heading: number(mean.get(metric)) for metric, heading in METRIC_NAMES.items()},
        **({"BLEU": bleu, "Seeds": number(mean["seeds"], "d")} if seeded else {}),
        "Over the best cascade": gain(mean["over_cascade"]),
        "Over the direct system": gain(mean["over_direct"]),
        f"Over itself at {mean['first']}": gain(mean["over_first"]),
    }


def sweep(subject: Subject) -> Iterator[Block]:
    means = [mean for mean in subject.results.get("means", []) if mean["kind"] != "leg"]
    if not means:
        return
    keys = ", ".join(key for key in next(iter(subject.runs.values()))["swept"] if key != "seed")
    yield f"This report compares {len(subject.runs)} runs. Gains are in BLEU. {STARS}"
    if any(mean["seeds"] > 1 for mean in means):
        yield (
            "Each figure is the mean over the seeds, and p is the largest of theirs. Under BLEU stands its range, or "
            "“identical” where the seed made no difference to the output."
        )
    alike: dict[tuple[int, ...], list[Mapping[str, Any]]] = {}  # a seed may change the test set too
    for mean in means:
        among = tuple(place for place, group in enumerate(subject.groups) if group.systems.keys() & mean["systems"])
        alike.setdefault(among, []).append(mean)
    for count, (among, own) in enumerate(alike.items(), 1):
        groups, suffix = [subject.groups[place] for place in among], f"-{count}" * (len(alike) > 1)
        basis = " / ".join(group.basis for group in groups)
        for group in groups:
            yield from group.heading()
        yield _sweep_plot(f"sweep-plot{suffix}", own, keys, basis)
        rows = [_mean_row(mean, keys) for mean in own]
        yield Table(f"sweep{suffix}", "Scores and gains at each setting", rows, basis=basis)
