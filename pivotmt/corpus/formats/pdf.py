"""The paragraphs of a PDF's text layer, without what the page layout added to them."""

import io
import logging
import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from pivotmt.corpus.formats.files import LARGEST_DOCUMENT, read_bytes, refusing_damage
from pivotmt.corpus.material import one_line
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.text.patterns import compiled

_MARGIN = 0.1  # the share of a page's height, at its top and bottom, where running heads and page numbers stand
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_NO_CHARACTER = re.compile(r"\(cid:\d+\)")
_ENDS_SENTENCE = r"[\p{Sentence_Terminal}:…][\p{Pe}\p{Pf}\p{Pi}\"' ]*$"
_BULLETS = "•◦▪‣"
_FULL_LINE = 40  # characters; a shorter last line ends a heading or an item


class _Box(NamedTuple):
    text: str  # with its line breaks
    in_margin: bool


def read_pdf(path: str) -> list[str]:
    pages = _pages(path)
    text = "\n".join(box.text for page in pages for box in page)
    letters = sum(map(str.isalpha, _NO_CHARACTER.sub("", text)))
    if letters <= 10 * len(_NO_CHARACTER.findall(text)):
        raise InputError(f"{path} has no readable text layer; run OCR on it, and give the result")
    if 2 * len(compiled(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]").findall(text)) > letters:
        raise InputError(f"{path} is in a right-to-left script, which PDFs store out of order; export it as text")
    hyphenated = set(re.findall(r"\b(?=(\w+-\w+))", text.lower()))
    return [_unwrapped(paragraph, hyphenated) for paragraph in _paragraphs(_without_furniture(pages))]


def _pages(path: str) -> list[list[_Box]]:
    from pdfminer.high_level import extract_pages
    from pdfminer.layout import LAParams, LTFigure, LTTextBox

    def boxes(container: object, height: float) -> list[_Box]:
        found = []
        for item in container:  # type: ignore[attr-defined]
            if isinstance(item, LTTextBox) and (text := item.get_text().strip()):
                in_margin = item.y1 < _MARGIN * height or item.y0 > (1 - _MARGIN) * height
                found.append(_Box(text.translate(_LIGATURES), in_margin))
            elif isinstance(item, LTFigure):
                found += boxes(item, height)
        return found

    logging.getLogger("pdfminer").addHandler(logging.NullHandler())  # it remarks on every oddity of a font
    with refusing_damage(path, "a PDF"):
        pages = extract_pages(io.BytesIO(read_bytes(path, LARGEST_DOCUMENT)), laparams=LAParams(all_texts=True))
        return [boxes(page, page.height) for page in track(pages, "reading pages")]


def _without_furniture(pages: list[list[_Box]]) -> list[str]:
    """Page numbers go, and so does text in a margin that recurs on other pages."""

    def pattern(box: _Box) -> str:
        return re.sub(r"[\W\d]+", "", box.text)

    counts = Counter(text for page in pages for text in {pattern(box) for box in page if box.in_margin})
    return [
        box.text
        for page in pages
        for box in page
        if not (box.in_margin and (not pattern(box) or counts[pattern(box)] > 1))
        and not (box is page[-1] and box.text.isdecimal())
    ]


def _paragraphs(boxes: list[str]) -> list[str]:
    """A sentence may run on into the next box, column or page."""
    paragraphs: list[list[str]] = []
    for box in (item for text in boxes for item in re.split(rf"\n(?=[{_BULLETS}])", text)):
        last_line = paragraphs[-1][-1].rpartition("\n")[2] if paragraphs else ""
        is_open = last_line and box[0] not in _BULLETS and not compiled(_ENDS_SENTENCE).search(last_line)
        if not (is_open and (box[0].islower() or len(last_line) >= _FULL_LINE)):
            paragraphs.append([])
        paragraphs[-1].append(box)
    return ["\n".join(parts) for parts in paragraphs]


def _unwrapped(paragraph: str, hyphenated: set[str]) -> str:
    def mend(match: re.Match[str]) -> str:
        """A hyphen at a line's end stays if the document writes the word so elsewhere."""
        word = f"{match[1]}-{match[2]}"
        return word if word.lower() in hyphenated or not match[2][0].islower() else match[1] + match[2]

    text = re.sub(r"\b(\w+)[-‐\xad] *\n(\w+)", mend, _NO_CHARACTER.sub("", paragraph))
    return one_line(text)
