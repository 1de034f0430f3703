"""One pair from several resources: which of them mattered, and what in-domain text buys."""

from collections.abc import Iterator

from pivotmt.experiment.ablation.findings import USES
from pivotmt.experiment.outcome import Outcome, of_kind, ranked
from pivotmt.experiment.report.blocks import Block, Bullets, Cell, Curves, Row, Table, number
from pivotmt.experiment.report.subject import STARS, Subject, bleu_plot, gain, score
from pivotmt.metrics.bootstrap import SIGNIFICANCE_LEVEL

_KINDS = {"parallel": "parallel text", "terms": "term list", "monolingual": "monolingual"}


def _main(subject: Subject) -> Outcome | None:
    return next(iter(of_kind(subject.explained, "main").values()), None)


def _unknown(outcome: Outcome | None) -> Cell | None:
    return number(outcome.unknown_rate, ".1%") if outcome else None


def findings(subject: Subject) -> Iterator[Block]:
    if main := _main(subject):
        yield Bullets(subject.results["findings"])
        yield (
            f"A difference counts if p is below {SIGNIFICANCE_LEVEL} in the paired bootstrap on the "
            f"{len(main.lines):,} test lines. That allows for the choice of test sentences, but not for luck in "
            "tuning, nor for the number of comparisons."
        )


def resources(subject: Subject) -> Iterator[Block]:
    if not (main := _main(subject)):
        return
    rows: list[Row] = []
    for name, effect in subject.results["effects"].items():
        alone = subject.every.get(effect["alone"])
        rows.append(
            {"Resource": name, "Adds": gain(effect), "BLEU alone": number(alone.bleu) if alone else None}
            | {"Unknown words, alone": _unknown(alone)}
            | {"Unknown words, without it": _unknown(subject.every[effect["without"]])}
        )
    if rows:
        yield (
            "“Adds” is the BLEU that the system loses when it is trained and tuned again without the resource. "
            f"Resources that cover for each other each add little. {STARS}"
        )
        yield Table("resources", "What each resource adds", rows, basis=subject.groups[0].basis)
    yield (
        "Tuning gives each resource a weight in the phrase table, where only the differences between resources count, "
        "and one for its own language model (LM), if it has one."
    )
    rows = [
        {
            "Resource": name,
            "Kind": _KINDS[resource["kind"]],
            "Lines": number(resource["lines"], ","),
            "Target words": number(resource["target_words"], ","),
            "Table weight": number((main.weights or {}).get(name, {}).get("table"), "+.2f"),
            "LM weight": number((main.weights or {}).get(name, {}).get("lm"), "+.2f"),
            "Dev lines in it": number(resource["dev_lines_seen"], ","),
            "Test lines in it": number(resource["test_lines_seen"], ","),
        }
        for name, resource in subject.results["resources"].items()
    ]
    yield Table("resource-weights", "Sizes and tuned weights", rows)
    if main.unknown_words:
        words = ", ".join(f"\u2068{word}\u2069 ({count})" for word, count in main.unknown_words.items())
        yield (
            f"Unknown words are those that a system could only copy or respell, names included. With every resource "
            f"they are {main.unknown_rate:.1%} of the test set's words. The commonest are {words}."
        )
    if main.spelling_variants:
        variants = ", ".join(f"{one or '∅'} / {other or '∅'}" for one, other in main.spelling_variants.items())
        yield f"Where the resources spell one word differently, they differ in {variants}."


def combinations(subject: Subject) -> Iterator[Block]:
    if not of_kind(subject.every, "ablation"):
        return
    yield (
        "Each system is trained on the resources marked ● and tuned on the dev set. Systems that share a letter cannot "
        "be told apart by the paired bootstrap; two that share none can, even if their intervals overlap."
    )
    systems, basis = ranked(of_kind(subject.every, "main", "baseline", "ablation")), subject.groups[0].basis
    rows: list[Row] = [
        {"System": subject.system(name)}
        | {f"With {each}": "●" if each in (outcome.resources or ()) else "○" for each in subject.results["resources"]}
        | {"BLEU": score(outcome, "bleu"), "chrF": score(outcome, "chrf"), "Unknown words": _unknown(outcome)}
        | {"Groups": " ".join(letter for letter, group in subject.results["groups"].items() if name in group)}
        for name, outcome in systems.items()
    ]
    yield bleu_plot("combinations-plot", systems, basis)
    yield Table("combinations", "Every combination that was tried", rows, basis=basis)


def in_domain(subject: Subject) -> Iterator[Block]:
    if not ((found := subject.results.get("in_domain")) and found["uses"]):
        return
    systems, start, basis = subject.every, subject.every[found["over"]], subject.groups[0].basis
    dev = subject.results["config"]["data"]["dev"]
    yield (
        f"Every system here has all the resources, and a sample of the lines of {dev}. "
        "As a dev set, those lines tune the weights. As training text, they are one more resource, and the weights are "
        f"{f'tuned on {start.tuned_on}' if start.tuned_on else 'not tuned'}. Each size is one sample, so expect small "
        "ones to be erratic. Gains are over the first row."
    )
    without = {
        f"none, tuned on {outcome.tuned_on}" if outcome.tuned_on else "none, untuned": outcome
        for outcome in (start, systems["untuned"])
    }
    uses = {USES[use]: points for use, points in found["uses"].items()}
    series = {use: [(each["lines"], systems[each["system"]].bleu) for each in points] for use, points in uses.items()}
    levels = {label: outcome.bleu for label, outcome in without.items()}
    caption = "BLEU by the amount and use of in-domain text"
    yield Curves("in-domain-plot", caption, "in-domain lines", "BLEU", series, levels, log=True, basis=basis)
    rows: list[Row] = [
        {"In-domain text": label, "Lines": number(0, ","), "BLEU": score(outcome, "bleu")}
        for label, outcome in without.items()
    ]
    rows += [
        {"In-domain text": use, "Lines": number(each["lines"], ",")}
        | {"BLEU": score(systems[each["system"]], "bleu"), "Gain": gain(each)}
        for use, points in uses.items()
        for each in points
    ]
    yield Table("in-domain", caption, rows, basis=basis)
