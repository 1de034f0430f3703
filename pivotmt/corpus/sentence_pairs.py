"""From documents to pairs of sentences: splitting, then alignment."""

from collections.abc import Sequence

import torch

from pivotmt.corpus.parallel_text import DocumentPair, Material, TextPairs
from pivotmt.corpus.sentalign import Bead, SentenceAlignerSettings, align_documents
from pivotmt.text.paragraphs import is_mark
from pivotmt.text.punkt import SentenceSplitter

_SENTENCES_IN_A_PARAGRAPH = 1.2  # with fewer on average, the lines were sentences, and their ends are no anchors


def aligned(
    material: Sequence[Material],
    settings: SentenceAlignerSettings,
    device: torch.device,
    dictionary: Sequence[tuple[str, str]],
) -> list[TextPairs]:
    """Split and align all documents together, so that each gains from what the others teach."""
    documents = [part for part in material if isinstance(part, DocumentPair)]
    sentences = _sentences(documents) if documents else []
    results = zip(sentences, align_documents(sentences, settings, device, dictionary=dictionary), strict=True)
    return [part if isinstance(part, TextPairs) else _pairs(part.name, *next(results)) for part in material]


def _sentences(documents: list[DocumentPair]) -> list[tuple[list[str], list[str]]]:
    running = [pair for pair in documents if not pair.is_split]
    source = SentenceSplitter.learn([paragraph for pair in running for paragraph in pair.source])
    target = SentenceSplitter.learn([paragraph for pair in running for paragraph in pair.target])
    return [
        (pair.source, pair.target)
        if pair.is_split
        else _with_anchors(list(map(source.split, pair.source)), list(map(target.split, pair.target)))
        for pair in documents
    ]


def _with_anchors(*sides: list[list[str]]) -> tuple[list[str], list[str]]:
    """Paragraphs in a row, with a blank item after each unless the text has marks of its own."""
    are_anchors = all(
        sum(map(len, paragraphs)) >= _SENTENCES_IN_A_PARAGRAPH * len(paragraphs)
        and not any(is_mark(sentences[0]) for sentences in paragraphs if sentences)
        for paragraphs in sides
    )
    source, target = ([item for sentences in side for item in sentences + [""] * are_anchors] for side in sides)
    return source, target


def _pairs(name: str, sentences: tuple[list[str], list[str]], beads: list[Bead]) -> TextPairs:
    source = [" ".join(sentences[0][place] for place in bead.source) for bead in beads]
    target = [" ".join(sentences[1][place] for place in bead.target) for bead in beads]
    kinds = [(f"{len(bead.source)}-{len(bead.target)}", bead.confidence) for bead in beads]
    return TextPairs(name, "bead", range(1, len(beads) + 1), source, target, kinds)
