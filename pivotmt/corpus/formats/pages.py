"""The paragraphs of HTML pages and Word documents."""

from collections.abc import Iterator, Mapping
from typing import Any

from pivotmt.corpus.parallel_text import one_line
from pivotmt.documents.sources import LARGEST_DOCUMENT, declared_lines, read_zipped, refusing_damage

HTML_SUFFIXES = (".html", ".htm", ".xhtml")

_UNSEEN = {"script", "style", "template", "noscript", "svg", "iframe", "nav", "select", "rt", "rp", "del", "xml"}
_UNSEEN_RUN = (
    "ancestor::w:txbxContent or ancestor::w:del or ancestor::w:moveFrom or ancestor::w:rt"
    " or w:rPr/w:vanish[not(@w:val='0' or @w:val='false' or @w:val='off')]"
)
_BLOCKS = set(
    """address article aside blockquote body button caption center dd details div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hr legend li main ol p pre section summary table td th title tr ul""".split()  # noqa: SIM905
)


class _Paragraphs:
    """A target for lxml's parser. It builds no tree, so that unclosed tags may nest to any depth."""

    def __init__(self) -> None:
        self.lines: list[tuple[bool, list[str]]] = [(False, [])]  # whether each follows a <br>, and its text
        self.hidden = 0  # the depth inside an element that is not shown

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self.hidden or tag in _UNSEEN or "hidden" in attributes:
            self.hidden += 1
        elif tag in _BLOCKS or tag == "br":
            self.lines.append((tag == "br", []))

    def end(self, tag: str) -> None:
        if self.hidden:
            self.hidden -= 1
        elif tag in _BLOCKS:
            self.lines.append((False, []))

    def data(self, text: str) -> None:
        if not self.hidden:
            self.lines[-1][1].append(text)

    def close(self) -> list[str]:
        paragraphs: list[list[str]] = []
        for after_break, parts in self.lines:
            text = one_line("".join(parts))
            if not (after_break and text[:1].islower()):  # or else the break is inside a sentence
                paragraphs.append([])
            paragraphs[-1].append(text)
        return list(filter(None, (" ".join(lines).strip() for lines in paragraphs)))


def read_html(path: str, encoding: str) -> list[str]:
    from lxml import etree

    text = "\n".join([*declared_lines(path, encoding, LARGEST_DOCUMENT), ""])
    parser = etree.HTMLParser(target=_Paragraphs(), encoding="utf-8", no_network=True, huge_tree=True)
    return etree.fromstring(text.encode(), parser)


def read_docx(path: str) -> list[str]:
    import docx

    with refusing_damage(path, "a Word document"):
        body = docx.Document(read_zipped(path, LARGEST_DOCUMENT)).element.body
        return list(filter(None, map(one_line, _word_paragraphs(body))))


def _word_paragraphs(body: Any) -> Iterator[str]:
    """Those in tables too, with tracked changes accepted. A text box is stored twice, and is left out."""
    for page_break in body.xpath(".//w:br[@w:type]"):  # python-docx gives white space only for a plain break
        page_break.attrib.clear()
    for paragraph in body.xpath(".//w:p[not(ancestor::w:txbxContent)]"):
        yield "".join(run.text for run in paragraph.xpath(f".//w:r[not({_UNSEEN_RUN})]"))
