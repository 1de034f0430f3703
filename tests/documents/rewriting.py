"""Documents written back with translations that a test makes, word by word."""

import re

from pivotmt.documents.formats import format_of
from pivotmt.documents.sources import Source
from pivotmt.translator.links import placed
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Link


def unchanged(segment):
    return Translation(segment.text, 0.0, (), (), fixed=segment.fixed, paired=segment.paired)


def capitals(segment):
    return Translation(segment.text.upper(), 0.0, (), (), fixed=segment.fixed, paired=segment.paired)


def backwards(segment, space=" "):
    """The words and fixed spans in the opposite order."""
    text, links, words = "", [], segment.text
    for start, end, *_ in segment.fixed:
        words = words[:start] + " " * (end - start) + words[end:]
    places = [word.span() for word in re.finditer(r"\w+|\S", words)] + [span[:2] for span in segment.fixed]
    for start, end in sorted(places, reverse=True):
        text += space * bool(text)
        links.append(Link(len(text), len(text) + end - start, start, end))
        text += segment.text[start:end]
    moved = {link.source_start: link for link in links}
    fixed = tuple(span._replace(start=moved[span.start].start, end=moved[span.start].end) for span in segment.fixed)
    return Translation(text, 0.0, (), (), fixed=fixed, paired=placed(segment, text, links, fixed))


def saying(text):
    return lambda _: Translation(text, 0.0, (), ())


def read(path, contents, **options):
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return list(format_of(str(path)).read(Source(str(path), **options)))


def written(blocks, translate=capitals, language="en"):
    return b"".join(block.written(map(translate, block.segments), language) for block in blocks).decode()
