"""The paragraphs of a PDF's text layer, without what the page layout added to them."""

import io
import logging
import re
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

from pivotmt.documents.formats.plain import text_only
from pivotmt.documents.sources import LARGEST_DOCUMENT, read_bytes, refusing_damage
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.text.paragraphs import one_line
from pivotmt.text.patterns import UNSPACED_LETTER, compiled

_MARGIN = 0.1  # the share of a page's height, at its top and bottom, where running heads and page numbers stand
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_NO_CHARACTER = re.compile(r"\(cid:\d+\)")
_ENDS_SENTENCE = r"[\p{Sentence_Terminal}:…][\p{Pe}\p{Pf}\p{Pi}\"' ]*$"
_BULLETS = "•◦▪‣"
_UNSPACED = rf"[{UNSPACED_LETTER}\u3001-\u303f\uff01-\uff65]"  # with the punctuation of such scripts
_MOST_LINES_TO_ORDER = 500  # finding a page's columns takes cubic time, so a fuller one is read from top to bottom
_FULL_LINE = 40  # characters; a shorter last line ends a heading or an item

logging.getLogger("pdfminer").addHandler(logging.NullHandler())  # it remarks on every oddity of a font


class _Box(NamedTuple):
    text: str  # with its line breaks
    in_margin: bool


def read_pdf(path: str) -> list[str]:
    pages = _pages(path)
    text = "\n".join(box.text for page in pages for box in page)
    letters = sum(map(str.isalpha, _NO_CHARACTER.sub("", text)))
    if letters <= 10 * len(_NO_CHARACTER.findall(text)):
        raise InputError(f"{path} has no readable text layer, or lies on its side; run OCR on it, and give the result")
    if 2 * len(compiled(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]").findall(text)) > letters:
        raise InputError(f"{path} is in a right-to-left script, which PDFs store out of order; export it as text")
    hyphenated = set(re.findall(r"\b(?=(\w+-\w+))", text.lower()))
    return [_unwrapped(paragraph, hyphenated) for paragraph in _paragraphs(_without_furniture(pages))]


def _pages(path: str) -> list[list[_Box]]:
    from pdfminer.converter import PDFPageAggregator
    from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
    from pdfminer.pdfpage import PDFPage

    fonts, pages = PDFResourceManager(), []
    collector = PDFPageAggregator(fonts)
    with refusing_damage(path, "a PDF"):
        for page in track(PDFPage.get_pages(io.BytesIO(read_bytes(path, LARGEST_DOCUMENT))), "reading pages"):
            PDFPageInterpreter(fonts, collector).process_page(page)
            pages.append(_boxes(collector.get_result()))
    return pages


def _boxes(drawn: Any) -> list[_Box]:
    """A page's boxes of text, without sideways text such as a stamp, which would come out letter by letter."""
    from pdfminer.layout import LAParams, LTChar, LTFigure, LTPage, LTTextBox

    def characters(item: Any) -> list[Any]:
        if isinstance(item, LTFigure | LTPage):
            return [character for part in item for character in characters(part)]
        return [item] if isinstance(item, LTChar) and abs(item.matrix[0]) > abs(item.matrix[1]) else []

    if not (upright := characters(drawn)):
        return []
    page = LTPage(drawn.pageid, drawn.bbox)
    page.extend(upright)
    is_crowded = sum(1 for _ in page.group_objects(LAParams(), upright)) > _MOST_LINES_TO_ORDER
    page.analyze(LAParams(boxes_flow=None) if is_crowded else LAParams())
    return [
        _Box(text.translate(_LIGATURES), box.y1 < _MARGIN * page.height or box.y0 > (1 - _MARGIN) * page.height)
        for box in page
        if isinstance(box, LTTextBox) and (text := box.get_text().strip())
    ]


def _without_furniture(pages: list[list[_Box]]) -> list[str]:
    """The pages' texts, without page numbers and text in a margin that recurs on other pages."""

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
    """The boxes, joined where a sentence runs on into the next box, column or page."""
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
        """Join a word that a line's end cut. Its hyphen stays if the document writes it so elsewhere."""
        word = f"{match[1]}-{match[2]}"
        return word if word.lower() in hyphenated or not match[2][0].islower() else match[1] + match[2]

    text = re.sub(r"\b(\w+)[-‐\xad] *\n(\w+)", mend, _NO_CHARACTER.sub("", paragraph))
    return one_line(compiled(rf"(?<={_UNSPACED}\p{{M}}*)\n(?={_UNSPACED})").sub("", text))


FORMAT = text_only(".pdf", read_pdf)
