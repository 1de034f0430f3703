"""What became of the test set's words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pivotmt.experiment.analysis.generality import GENERALITY
from pivotmt.experiment.report.blocks import Block, Cell, Fold, Row, Table, number, share
from pivotmt.experiment.report.subject import Subject


def _steps(words: Sequence[str]) -> str:
    return " → ".join(word or "∅" for word in words)


def _examples(traced: Mapping[str, Mapping[str, Any]], kind: str, caption: str) -> Iterator[Block]:
    rows: list[Row] = [
        {
            "Word": example["steps"][0],
            "System": name,
            "Became": _steps(example["steps"][1:]),
            "The reference has": example.get("reference"),
            "Saved by": (saved := example.get("saved")) and f"{saved['by']}: {_steps(saved['steps'][1:])}",
            "Times": number(example["times"], ","),
            "First in": Cell(f"line {example['line']}", numbers={"": example["line"]}, link=f"#line-{example['line']}"),
        }
        for name, words in traced.items()
        for example in words[f"{kind}_examples"]
    ]
    if rows:
        yield Fold("Examples", [Table(f"{kind}-examples", caption, rows)], is_open=len(rows) <= 24)


def coverage(subject: Subject) -> Iterator[Block]:
    traced = {name: outcome.words for name, outcome in subject.explained.items() if outcome.words}
    if not traced:
        return
    yield (
        "A phrase table can only translate what it has seen. Coverage is the share of the words, and of the runs of "
        "two and three words, for which a hop's table has a translation, in the text that the hop was really given."
    )
    headings = "1 word", "2 words", "3 words"
    rows: list[Row] = [
        {
            "System": subject.system(name),
            "Hop": f"{hop['source']} → {hop['target']}",
            **{heading: number(part, ".1%") for heading, part in zip(headings, hop["runs"], strict=True)},
        }
        for name, words in traced.items()
        for hop in words["coverage"]
    ]
    yield Table("coverage", "Coverage at each hop", rows)
    yield (
        "A source word is “unknown” if the first hop could only copy it. It is “lost” if the first hop translated it, "
        "but a later hop knew none of the words that it had become. It is “saved” if another path translated it to "
        "the end, rightly or not. A loss is “harmless” if the reference has the copied word too, as with most names."
    )
    rows = []
    for name, words in traced.items():
        parts = {"Unknown": ("unknown", "words")}
        if subject.every[name].kind == "cascade":
            parts |= {"Unknown but saved": ("unknown_saved", "unknown"), "Lost": ("lost", "words")}
            parts |= {"Lost but saved": ("lost_saved", "lost"), "Lost but harmless": ("lost_harmless", "lost")}
        shares = {heading: share(words[part], words[whole]) for heading, (part, whole) in parts.items()}
        rows.append({"System": subject.system(name), "Words": number(words["words"], ","), **shares})
    yield Table("lost-words", "Unknown and lost words; a word counts once in a sentence", rows)
    yield from _examples(traced, "lost", "The words that are lost most often")


def terms(subject: Subject) -> Iterator[Block]:
    traced = {name: own.words for name, own in subject.explained.items() if own.words and own.words.get("specific")}
    if not traced:
        return
    yield (
        "A pivot can blur a precise word, as when “hake” comes out as “fish”. Here a “specific term” is a source word "
        f"that is rare (less than one in {GENERALITY.rare:,} words of the training text), and whose counterpart in the "
        "reference is rare too. It “comes out general” if it becomes a word that is not rare, is at least "
        f"{GENERALITY.factor} times as frequent as that counterpart, and is not in the reference. Common synonyms and "
        "plain errors meet this test too, so compare the systems rather than trusting the level."
    )
    rows: list[Row] = [
        {
            "System": subject.system(name),
            "Specific terms": number(words["specific"], ","),
            "Come out general": share(words["generalised"], words["specific"]),
        }
        for name, words in traced.items()
    ]
    yield Table("terms", "Specific terms that come out general", rows)
    yield from _examples(traced, "generalised", "The terms that come out general most often")
