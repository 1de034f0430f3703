"""Word documents, of which the text is read."""

from collections.abc import Iterator
from typing import Any

from pivotmt.documents.formats.plain import text_only
from pivotmt.documents.sources import LARGEST_DOCUMENT, read_zipped, refusing_damage
from pivotmt.text.paragraphs import one_line

_UNSEEN_RUN = (
    "ancestor::w:txbxContent or ancestor::w:del or ancestor::w:moveFrom or ancestor::w:rt"
    " or w:rPr/w:vanish[not(@w:val='0' or @w:val='false' or @w:val='off')]"
)


def read_docx(path: str) -> list[str]:
    import docx

    with refusing_damage(path, "a Word document"):
        body = docx.Document(read_zipped(path, LARGEST_DOCUMENT)).element.body
        return list(filter(None, map(one_line, _word_paragraphs(body))))


def _word_paragraphs(body: Any) -> Iterator[str]:
    """All paragraphs, in tables too, with tracked changes accepted. A text box is stored twice, and is left out."""
    for page_break in body.xpath(".//w:br[@w:type]"):  # python-docx gives white space only for a plain break
        page_break.attrib.clear()
    for paragraph in body.xpath(".//w:p[not(ancestor::w:txbxContent)]"):
        yield "".join(run.text for run in paragraph.xpath(f".//w:r[not({_UNSEEN_RUN})]"))


FORMAT = text_only(".docx", read_docx)
