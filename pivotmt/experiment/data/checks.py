"""Faults in data that do not stop training: swapped sides, and dev or test sentences that occur in training."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from pivotmt.corpus.dev_checks import MARGIN, likeness, profile
from pivotmt.corpus.holding_out import folded, folded_lines
from pivotmt.experiment.data.texts import Bitext, Data, NamedText
from pivotmt.experiment.plan import Pair, pair_name


def swap_warnings(bitexts: Iterable[Bitext], more_text: Iterable[NamedText]) -> list[str]:
    """A warning for each bitext whose sides look swapped to most of the other texts in its two languages."""
    pairs = {frozenset(side.place for side in bitext.sides): bitext.sides for bitext in bitexts if bitext.target}
    texts = {text.place: text for text in [*(side for sides in pairs.values() for side in sides), *more_text]}
    profiles = {place: profile(text.lines) for place, text in texts.items()}
    warnings = []
    for places, (source, target) in pairs.items():
        if not (profiles[source.place] and profiles[target.place]):
            continue
        against, in_favour = [], 0
        for own, opposite in ((source, target), (target, source)):
            for witness in texts.values():
                if witness.language == own.language and witness.place not in places:
                    known = profiles[witness.place]
                    straight, crossed = (likeness(known, profiles[side.place]) for side in (own, opposite))
                    against += [witness] * (crossed > MARGIN * straight)
                    in_favour += straight > MARGIN * crossed
        if len(against) > in_favour:
            warnings.append(
                f"{source.place} and {target.place} look swapped: the one given as {against[0].language} is less like "
                f"{against[0].place} than the other is. Check which file holds which language"
            )
    return warnings


def forms_of(texts: Iterable[NamedText]) -> set[str]:
    return folded_lines(line for text in texts for line in text.lines)


def count_seen(lines: Sequence[str], forms: Container[str]) -> int:
    """How many lines are among `forms_of` some texts."""
    return sum(folded(line) in forms for line in lines)


def overlap(bitext: Bitext, seen: Mapping[str, Container[str]]) -> dict[str, Any]:
    """A set's size, and its lines that occur in training. `seen` has the `forms_of` that, by language."""
    counts = [count_seen(side.lines, seen[side.language]) for side in bitext.sides]
    target = counts[1] if bitext.target else None
    return {"lines": len(bitext.source.lines), "source_in_training": counts[0], "target_in_training": target}


def survey(
    data: Data, trained: Sequence[Pair], ends: Pair, seen: Mapping[str, Container[str]], ready: Sequence[Pair] = ()
) -> tuple[dict[str, Any], list[str]]:
    """The sizes of the data, and warnings."""
    corpora = {pair: data.required_corpora(pair) for pair in trained}
    sets = {pair: {"dev": data.dev(pair), "test": data.test(pair)} for pair in [*trained, *ready, ends]}
    training = {language: data.training_text(language) for pair in trained for language in pair}

    summary = {
        pair_name(pair): {"training_pairs": sum(len(corpus.source.lines) for corpus in corpora.get(pair, []))}
        | {role: overlap(bitext, seen) if bitext else None for role, bitext in roles.items()}
        for pair, roles in sets.items()
    }
    bitexts = [*chain(*corpora.values()), *(each for roles in sets.values() for each in roles.values() if each)]
    return summary, swap_warnings(bitexts, chain(*training.values()))
