"""The rows for inline spans: whether they land on the right words, judged by the Hansards' gold links.

A span is a run of 1 to 4 English tokens that starts and ends with a word. A French word *belongs* to it if its sure
links all lead into it, and is *foreign* if it has links and none, sure or possible, does. A span has landed if it holds
every word that belongs and no foreign one. It is judged unless no word belongs, or no unbroken span could be right.
"""

import json
import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from bench import corpora
from bench.runner import Bench, Result, Row

LONGEST, SAMPLE, DEV_PAIRS = 4, 10, 100  # tokens; spans of each sentence; the first pairs, which choices are made on
Range = tuple[int, int]


def has_landed(span: range, gold: str, words: Mapping[int, Range], place: Range) -> bool | None:
    """None if the span is not judged. `words` has the characters of those French words that are there to be seen."""
    links = [(int(i), kind, int(j)) for i, kind, j in re.findall(r"(\d+)([-?])(\d+)", gold) if int(j) in words]
    sure_inside, sure_outside = ({j for i, kind, j in links if kind == "-" and (i in span) == own} for own in (1, 0))
    own = [words[j] for j in sure_inside - sure_outside]
    foreign = [words[j] for j in {j for *_, j in links} - {j for i, _, j in links if i in span}]
    if not own or any(min(own) < word < max(own) for word in foreign):
        return None
    holds_own = all(place[0] <= start and end <= place[1] for start, end in own)
    return holds_own and not any(start < place[1] and place[0] < end for start, end in foreign)


def _shared_words(reference: list[str], text: str) -> dict[int, Range]:
    """The places in a translation of the reference's words, for those that both have once."""
    counts = Counter(map(str.lower, reference))
    found = {j: list(re.finditer(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.I)) for j, word in enumerate(reference)}
    once = (j for j, word in enumerate(reference) if len(found[j]) == counts[word.lower()] == 1)
    return {j: found[j][0].span() for j in once if any(map(str.isalnum, reference[j]))}


def verdicts(model: Any, pairs: list[dict[str, Any]], gold: list[str]) -> dict[str, list[bool]]:
    """Of spans placed in the model's own translation, and in the reference through the links of `align --json`."""
    from pivotmt.translator.links import placed
    from pivotmt.translator.segments import Link, Paired, Segment

    cases, chance = [], random.Random(0)
    for pair, truth in zip(pairs, gold, strict=True):
        words = [i for i, token in enumerate(pair["source_tokens"]) if any(map(str.isalnum, token))]
        spans = [range(first, last + 1) for first in words for last in words if 0 <= last - first < LONGEST]
        for span in chance.sample(spans, min(SAMPLE, len(spans))):
            marked = Paired(pair["source_offsets"][span[0]][0], pair["source_offsets"][span[-1]][1])
            cases.append((Segment(pair["source"], (), (marked,)), span, pair, truth))
    found: dict[str, list[bool | None]] = {"translation": [], "reference": []}
    translations = model.translate_segments([segment for segment, *_ in cases])
    for (segment, span, pair, truth), translation in zip(cases, translations, strict=True):
        seen = _shared_words(pair["target_tokens"], translation.text)
        found["translation"].append(has_landed(span, truth, seen, translation.paired[0][:2]))
        links = [Link(*pair["target_offsets"][j], *pair["source_offsets"][i]) for i, j in pair["links"]]
        seen = {
            j: tuple(own)
            for j, own in enumerate(pair["target_offsets"])
            if any(map(str.isalnum, pair["target_tokens"][j]))
        }
        found["reference"].append(has_landed(span, truth, seen, placed(segment, pair["target"], links, ())[0][:2]))
    return {name: [verdict for verdict in own if verdict is not None] for name, own in found.items()}


def landing(bench: Bench) -> Iterator[Row]:
    import pivotmt

    english, french, _, gold = corpora.hansards(bench)
    for code, name in ("en", english), ("fr", french):
        bench.write(f"spans.test.{code}", bench.lines(name)[DEV_PAIRS : len(gold)] or bench.lines(name)[: len(gold)])
        bench.write(f"spans.train.{code}", bench.lines(name)[len(gold) :])
    bench.run(bench.ours("train --src en --tgt fr --corpus spans.train.en spans.train.fr -o models/hansards"))
    bench.run(bench.ours("align spans.test.en spans.test.fr --load models/hansards --tokenized --json"))
    pairs = list(map(json.loads, bench.lines("last.out")))
    model = pivotmt.load(bench.work / "models/hansards", bench.device)
    for name, own in verdicts(model, pairs, gold[-len(pairs) :]).items():
        yield Row(
            f"Inline spans on the right words of the {name}",
            Result(quality=f"{sum(own) / len(own):.1%} of {len(own):,}"),
        )
