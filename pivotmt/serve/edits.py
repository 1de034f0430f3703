"""A translation that a person has corrected: where its markup goes now, and whether its placeholders are whole."""

import re
from collections import Counter
from collections.abc import Sequence

from pivotmt.translator.contract import Translator
from pivotmt.translator.facts import with_facts_fixed
from pivotmt.translator.results import Translation
from pivotmt.translator.revisions import carried_over, with_spans
from pivotmt.translator.segments import Link, Segment, SpanKind

_UNWRITABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")  # in a line of some format


def revised(segment: Segment, draft: str, links: Sequence[Link], edit: str | None) -> Translation:
    """A segment's `draft`, or the `edit` that was made of it, with links and fixed spans."""
    text = draft if edit is None else _UNWRITABLE.sub(" ", edit).strip()
    spans = [segment.text[span.start : span.end] for span in segment.fixed]
    return with_spans(segment, spans, text, links if edit is None else carried_over(links, draft, text))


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
