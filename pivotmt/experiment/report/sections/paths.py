"""Which paths and strategies were chosen, which did best, and what each hop costs."""

from collections.abc import Iterator

from pivotmt.experiment.outcome import of_kind
from pivotmt.experiment.report.blocks import Block, Cell, Row, Table, number, share
from pivotmt.experiment.report.sections.systems import STRATEGIES
from pivotmt.experiment.report.subject import Subject, all_scores, signatures


def _verdict(chosen: bool, reason: str = "") -> Cell:
    text = ": ".join(filter(None, ["Chosen" if chosen else "Passed over", reason]))
    return Cell(text, tone="good" if chosen else "")


def choice(subject: Subject) -> Iterator[Block]:
    for name, outcome in subject.explained.items():
        if not (own := outcome.choice):
            continue
        dev = f" The dev set was {own['dev']}, and has {own['dev_lines']:,} lines." if "dev" in own else ""
        yield f"strategy={name} chose {own['chosen']}: {own['reason']}.{dev}"
        rows: list[Row] = [
            {
                "Candidate": each["name"],
                "Verdict": _verdict(each["name"] == own["chosen"]),
                "Dev BLEU": number(each["bleu"]),
                "Dev chrF": number(each["chrf"]),
            }
            for each in own.get("candidates", [])
        ]
        rows += [{"Candidate": other, "Verdict": f"Not built: {reason}"} for other, reason in own["skipped"].items()]
        if rows:
            yield Table(f"choice-{name}", "The candidates, scored on the dev set", rows)
            names = [row["Candidate"] for row in rows]
            yield from (f"{other}: {text}" for other, text in STRATEGIES.items() if other in names)


def weighed(subject: Subject) -> Iterator[Block]:
    if not (paths := subject.results.get("auto")):
        return
    settings = subject.results["config"]["auto"]
    yield (
        f"pivots=auto weighed the paths of up to {settings['hops']} hops. A path is little better than its smallest "
        f"leg, so its strength is the harmonic mean of its legs' sizes, divided by {settings['hop_penalty']} for a "
        "third hop."
    )
    rows: list[Row] = [
        {
            "Path": " → ".join(path["path"]),
            "Verdict": _verdict(path["chosen"], path["reason"]),
            "Strength": number(path["strength"], ","),
            **{f"Pairs in leg {leg}": number(size, ",") for leg, size in enumerate(path["pairs"], 1)},
        }
        for path in paths
    ]
    yield Table("paths-weighed", "The paths that the corpora allow", rows)


def winners(subject: Subject) -> Iterator[Block]:
    rows: list[Row] = []
    if oracle := subject.results.get("oracle"):
        yield (
            "The oracle is not a real system: it sees the reference, and gives each sentence to the path that does "
            "most for the whole set's BLEU. It shows about how far choosing among the paths could go. A strategy "
            "agrees with it where both took the same path, among the sentences in which each took one."
        )
        counts = {name: share(count, len(oracle["winners"])) for name, count in oracle["wins"].items()}
        ties = share(oracle["ties"], len(oracle["winners"]))
        rows.append({"Chosen by": "the oracle", "BLEU": number(oracle["bleu"]), **counts, "No single path": ties})
    for name, outcome in subject.explained.items():
        if choices := outcome.choices:
            rows.append(
                {"Chosen by": subject.system(name), "BLEU": number(outcome.bleu) if outcome.scores else None}
                | {path: share(count, len(outcome.lines)) for path, count in choices["counts"].items()}
                | {"No single path": share(choices["by_line"].count(None), len(outcome.lines))}
                | {"Agrees": number(choices.get("agreement"), ".0%")}
            )
    if rows:
        yield Table(
            "paths", "The sentences that went to each path", rows, basis=subject.groups[0].basis if oracle else ""
        )


def hops(subject: Subject) -> Iterator[Block]:
    rows: list[Row] = []
    losses = []
    for name, whole in of_kind(subject.explained, "cascade").items():
        legs = {leg: subject.every[leg] for leg in whole.legs or ()}
        if not any(leg.scores for leg in legs.values()):
            continue
        for part, outcome in (legs | {name: whole}).items():
            unknown = share(outcome.lines_with_unknown_words or 0, len(outcome.lines)) if outcome.lines else None
            hop = subject.system(part, " → ".join(outcome.path or (outcome.source, outcome.target)))
            rows.append({"Path": name, "Hop": hop, **all_scores(outcome), "Lines with unknown words": unknown})
        last = list(legs.values())[-1]
        if whole.scores and last.references == whole.references:
            loss = last.bleu - whole.bleu
            losses.append(
                f"In {name}, the last leg {'loses' if loss >= 0 else 'gains'} {abs(loss):.2f} BLEU when it is given "
                "the path's own pivot text in place of a human translation."
            )
    if rows:
        yield (
            "Each leg is scored here on human text in its source language, which is the best input that it could "
            "get, and then the whole path is. Scores in different languages cannot be compared."
        )
        scored = [own for own in of_kind(subject.explained, "leg", "cascade").values() if own.scores]
        basis = " / ".join(dict.fromkeys(f"into {own.target}: {signatures(own)}" for own in scored))
        yield Table("hops", "Each leg alone, and the whole path", rows, basis=basis)
        yield from losses
