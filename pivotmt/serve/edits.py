"""A translation that a person has corrected: where its markup goes now, and whether its placeholders are whole."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pivotmt.text.patterns import UNSPACED_CHARACTER, compiled, is_within_word, lower
from pivotmt.translator.contract import Translator
from pivotmt.translator.facts import with_facts_fixed
from pivotmt.translator.links import Range, composed
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Fixed, Link, Segment, SpanKind

_WORD = rf"(?={UNSPACED_CHARACTER})\X|(?:(?!{UNSPACED_CHARACTER})\w)+|\S"
_UNWRITABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")  # in a line of some format


def revised(segment: Segment, draft: str, links: Sequence[Link], edit: str | None) -> Translation:
    """A segment's `draft`, or the `edit` that was made of it, with links and fixed spans."""
    text = draft if edit is None else _UNWRITABLE.sub(" ", edit).strip()
    if edit is not None:
        links = composed(sorted(links), sorted(_links_to_draft(text, draft)))
    fixed: list[Fixed] = []
    for span in segment.fixed:
        own = segment.text[span.start : span.end]
        linked = [link[:2] for link in links if link.source_start < span.end and span.start < link.source_end]
        if (start := _place_of(own, text, linked, fixed)) is None:  # the file cannot do without it
            text = f"{text} {own}" if text else own
            start = len(text) - len(own)
        fixed.append(span._replace(start=start, end=start + len(own)))
    pinned = [Link(*place[:2], *span[:2]) for place, span in zip(fixed, segment.fixed, strict=True)]
    free = [link for link in links if not any(_meet(link[:2], p[:2]) or _meet(link[2:], p[2:]) for p in pinned)]
    return Translation(text, 0.0, (), (), links=tuple(sorted(free + pinned)), fixed=tuple(fixed))


def _meet(one: Sequence[int], other: Sequence[int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _place_of(words: str, text: str, linked: list[Range], taken: list[Fixed]) -> int | None:
    """Where a fixed span's words start: at best where its links lead, or else where they cut no other word."""
    places = [found.span() for found in re.finditer(re.escape(words), text)]
    ranked = [
        (any(is_within_word(text, edge) for edge in place), not any(_meet(place, own) for own in linked), place[0])
        for place in places
        if not any(_meet(place, span[:2]) for span in taken)
    ]
    return min((rank for rank in ranked if not all(rank[:2])), default=(None,))[-1]


def _links_to_draft(edit: str, draft: str) -> Iterator[Link]:
    """Each word's link to the one that it was: the same word, even if it has moved, or else those that it replaces."""
    new, old = (list(compiled(_WORD).finditer(lower(text))) for text in (edit, draft))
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


def problems(model: Translator, source: str, fixed: Sequence[str], draft: str, edit: str) -> list[str]:
    """What an edit has done to the draft's placeholders, and to the words of the source's `fixed` spans."""

    def placeholders(text: str, *kinds: SpanKind) -> list[str]:
        spans = with_facts_fixed(Segment(text), (model.source, model.target), model.reads).fixed
        return [text[span.start : span.end] for span in spans if span.kind in kinds]

    given, drafted, kept = (
        Counter(placeholders(own, SpanKind.TEXT, SpanKind.ORDERED)) for own in (source, draft, edit)
    )
    found = {words: "is missing" for words in (given & drafted) - kept if edit.count(words) < draft.count(words)}
    for words, count in Counter(fixed).items():
        if edit.count(words) < count:
            found = {part: problem for part, problem in found.items() if part not in words}
            found[words] = "is missing, so the file will have it at the end of this sentence"
    for words in kept - (given | drafted):
        if not re.match(r"\w", words) and edit.count(words) > draft.count(words):  # a word such as MP3 may be added
            found[words] = "is there too often" if words in source else "is not in the source"
    messages = [f"'{words}' {problem}" for words, problem in found.items()]
    before, after = (placeholders(text, SpanKind.ORDERED) for text in (draft, edit))
    if before != after and sorted(before) == sorted(after):
        messages.append(f"{', '.join(before)} must keep this order")
    return messages
