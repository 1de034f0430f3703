"""A person's text in the place of a draft: where its links and spans go now."""

import dataclasses
import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pivotmt.text.patterns import WORD_OR_SIGN, compiled, is_within_word, lower
from pivotmt.translator.links import Range, composed, meet, pinned, placed
from pivotmt.translator.memory import Pair
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Link, Segment


def remembered(segment: Segment, draft: Translation, pair: Pair) -> Translation | None:
    """The draft with the text that a person wrote. None if that lacks a fixed span, which a file cannot do without."""
    text = pair.target
    spans = [draft.text[span.start : span.end] for span in draft.fixed]
    own = with_spans(segment, spans, text, carried_over(draft.links, draft.text, text))
    if own.text != text:
        return None
    hops = [
        dataclasses.replace(hop, text=text, links=carried_over(hop.links, hop.text, text)) for hop in draft.hops[-1:]
    ]
    return Translation(
        text,
        draft.score,
        (),
        draft.path,
        draft.pivot_texts,
        draft.calibrated_score,
        hops=(*draft.hops[:-1], *hops),
        links=own.links,
        fixed=own.fixed,
        paired=placed(segment, text, own.links, own.fixed) if segment.paired else (),
        features=draft.features,
        total=draft.total,
        doubts=draft.doubts if text == draft.text and not pair.is_correction else (),  # a corpus may drop a word too
        memory=True,
        confidence=1.0,
    )


def carried_over(links: Sequence[Link], draft: str, edit: str) -> tuple[Link, ...]:
    """A draft's links, for an edit of it."""
    return composed(sorted(links), sorted(_links_to_draft(edit, draft))) if links else ()


def with_spans(segment: Segment, spans: Sequence[str], text: str, links: Sequence[Link]) -> Translation:
    """A text with places for the segment's fixed spans, which are written as `spans`. Missing ones go at its end."""
    fixed: list[Fixed] = []
    for span, own in zip(segment.fixed, spans, strict=True):
        linked = [link[:2] for link in links if link.source_start < span.end and span.start < link.source_end]
        if (start := _place_of(own, text, linked, fixed)) is None:
            text = f"{text} {own}" if text else own
            start = len(text) - len(own)
        fixed.append(span._replace(start=start, end=start + len(own)))
    return Translation(text, 0.0, (), (), links=pinned(links, fixed, segment.fixed), fixed=tuple(fixed))


def _place_of(words: str, text: str, linked: list[Range], taken: list[Fixed]) -> int | None:
    """Where a fixed span's words start: at best where its links lead, or else where they cut no other word."""
    places = [found.span() for found in re.finditer(re.escape(words), text)]
    ranked = [
        (any(is_within_word(text, edge) for edge in place), not any(meet(place, own) for own in linked), place[0])
        for place in places
        if not any(meet(place, span[:2]) for span in taken)
    ]
    return min((rank for rank in ranked if not all(rank[:2])), default=(None,))[-1]


def _links_to_draft(edit: str, draft: str) -> Iterator[Link]:
    """Each word's link to the one that it was: the same word, even if it has moved, or else those that it replaces."""
    new, old = (list(compiled(WORD_OR_SIGN).finditer(lower(text))) for text in (edit, draft))
    changes = difflib.SequenceMatcher(None, [word[0] for word in old], [word[0] for word in new]).get_opcodes()
    removed = defaultdict(list)
    for kind, first, stop, _, _ in changes:
        for word in old[first:stop] if kind != "equal" else ():
            removed[word[0]].append(word)
    added = (word for kind, _, _, first, stop in changes if kind != "equal" for word in new[first:stop])
    moved = {word: removed[word[0]].pop(0) for word in added if removed[word[0]]}
    yield from (Link(*word.span(), *before.span()) for word, before in moved.items())
    matched = {*moved, *moved.values()}
    for _, first, stop, new_first, new_stop in changes:
        before, after = ([w for w in own if w not in matched] for own in (old[first:stop], new[new_first:new_stop]))
        steps = max(len(before), len(after)) if before and after else 0
        for step in range(steps):
            yield Link(*after[step * len(after) // steps].span(), *before[step * len(before) // steps].span())
