"""Single sentences: where one system gains or loses most against another, and those that other sections cite."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pivotmt.experiment.outcome import Outcome, Outcomes, of_kind
from pivotmt.experiment.report.blocks import Block, Cell, Download, Fold, Row, Table, number
from pivotmt.experiment.report.subject import Comparable, Subject

_EXTREMES, _MOST_PAIRS, _SAMPLES = 5, 12, 10  # keep the page small enough to send


def _texts(outcome: Outcome, line: int) -> Iterator[tuple[str, Cell]]:
    """A cascade's text in each of its pivot languages."""
    texts = outcome.pivot_texts[line] if outcome.pivot_texts else ()
    for language, text in zip((outcome.path or ())[1:-1], texts, strict=False):
        yield language, Cell(text, tone="faint", language=language)


def _card(subject: Subject, title: Cell, line: int, names: Sequence[str]) -> Iterator[Row]:
    """One line's source, reference and translations. The remarks follow from the texts and scores that it shows."""
    systems = {name: subject.every[name] for name in names}
    test = systems[names[0]].test
    assert test
    for label, side in zip(("source", "reference"), test.sides, strict=False):
        yield {"Line": title, "From": label, "Text": Cell(side.lines[line], tone="strong", language=side.language)}
    first_with: dict[str, str] = {}
    for name, outcome in systems.items():
        for language, text in _texts(outcome, line):
            yield {"Line": title, "From": f"{name}, pivot {language}", "Text": text}
        twin = first_with.setdefault(outcome.lines[line], name)
        chrf = subject.line_chrf[name][line] if name in subject.line_chrf else None
        yield {
            "Line": title,
            "From": name,
            "Text": Cell(outcome.lines[line], language=outcome.target),
            "chrF": None if chrf is None else Cell(f"chrF {chrf:.1f}", numbers={"": chrf}),
            "Remark": f"same as {twin}" if twin != name else None,
        }


def _pairs(group: Comparable) -> list[tuple[str, str]]:
    """The best system against the baseline, the direct system and the runner-up; then the others against the first."""
    best, *others = group.systems
    baseline = group.baseline or best
    pairs = [(best, other) for other in (baseline, *list(of_kind(group.systems, "direct"))[:1], *others[:1])]
    pairs += [(other, baseline) for other in others if (baseline, other) not in pairs]
    return [pair for pair in dict.fromkeys(pairs) if pair[0] != pair[1]][:_MOST_PAIRS]


def _extremes(subject: Subject, one: str, other: str, name: str, basis: str) -> Iterator[Block]:
    gains = [own - its for own, its in zip(subject.line_chrf[one], subject.line_chrf[other], strict=True)]
    by_size = sorted(range(len(gains)), key=lambda line: -abs(gains[line]))
    wins, losses = [line for line in by_size if gains[line] > 0], [line for line in by_size if gains[line] < 0]
    yield (
        f"{one} scores higher on {len(wins):,} lines, lower on {len(losses):,}, "
        f"and the same on {len(gains) - len(wins) - len(losses):,}."
    )
    for kind, lines in ("wins", wins), ("losses", losses):
        rows: list[Row] = []
        for line in lines[:_EXTREMES]:
            title = Cell(f"Line {line + 1}", f"{gains[line]:+.1f} chrF", {"": line + 1, "gain": gains[line]})
            rows += _card(subject, title, line, [one, other])
        if rows:
            yield Table(f"{kind}{name}", f"The largest {kind} of {one} against {other}", rows, cards=True, basis=basis)


def _every_line(subject: Subject, group: Comparable) -> Download:
    test = group.systems[group.best].test
    assert test
    rows: list[Row] = []
    for line, (source, reference) in enumerate(zip(*test.contents, strict=True)):
        row = {"Line": number(line + 1, "d"), "Source": Cell(source), "Reference": Cell(reference)}
        for name, outcome in group.systems.items():
            row |= {f"{name}, pivot {language}": text for language, text in _texts(outcome, line)}
            row |= {name: Cell(outcome.lines[line]), f"{name} chrF": number(subject.line_chrf[name][line])}
        rows.append(row)
    return Download(f"sentences{group.suffix}", "Every line, with each system's translation and chrF", rows)


def wins_and_losses(subject: Subject) -> Iterator[Block]:
    if groups := [group for group in subject.groups if len(group.systems) > 1]:
        yield (
            "The sentences on which one system gains or loses most against another, by each sentence's chrF. "
            "A good translation can score low by differing from the reference, so read them. To compare any other "
            "two systems, sort the table of every line under “Sentences”."
        )
    for group in groups:
        yield from group.heading()
        for count, (one, other) in enumerate(_pairs(group), 1):
            blocks = _extremes(subject, one, other, f"{group.suffix}-{count}", group.basis)
            yield Fold(f"{one} against {other}", list(blocks), is_open=count == 1)


def _cited(systems: Outcomes) -> dict[int, list[str]]:
    """The lines, from 0, in which the analysis of words found its examples, and the systems that those are about."""
    cited: dict[int, list[str]] = {}
    for name, outcome in systems.items():
        words = outcome.words or {}
        for example in (*words.get("lost_examples", ()), *words.get("generalised_examples", ())):
            saved = example.get("saved")
            cited.setdefault(example["line"] - 1, []).extend([name, saved["by"]] if saved else [name])
    return dict(sorted(cited.items()))


def _cards(subject: Subject, lines: Mapping[int, Iterable[str]], anchored: bool) -> list[Row]:
    rows: list[Row] = []
    for line, names in lines.items():
        title = Cell(f"Line {line + 1}", numbers={"": line + 1}, anchor=f"line-{line + 1}" * anchored)
        rows += _card(subject, title, line, list(dict.fromkeys(names)))
    return rows


def samples(subject: Subject) -> Iterator[Block]:
    for group in subject.groups:
        yield from group.heading()
        yield _every_line(subject, group)
    whole = {name: outcome for name, outcome in subject.explained.items() if outcome.lines and outcome.kind != "leg"}
    if not whole:
        return
    count = len(next(iter(whole.values())).lines)
    lines = {count * step // _SAMPLES: whole for step in range(_SAMPLES)}
    yield Table(
        "sample", f"{len(lines)} of the {count:,} lines, evenly spaced", _cards(subject, lines, False), cards=True
    )
    if cited := _cited(whole):
        table = Table("cited", "The lines of the examples above", _cards(subject, cited, True), cards=True)
        yield Fold(f"The {len(cited)} lines that the examples cite", [table])
