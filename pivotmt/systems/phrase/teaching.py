"""Raw pairs into a pair's overlay, and decoding a dev set with overlays that have not seen its lines."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import torch

from pivotmt.corpus.holding_out import Corpus, corpus_without, folded_lines
from pivotmt.decode import Decoded, Decoder, LogLinearModel
from pivotmt.overlay.overlay import Overlay
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.tensors.segments import take_flags
from pivotmt.text.tokenizer import CasedText
from pivotmt.translator.dev import DevSet

_FOLDS = 4


def taught(
    overlay: Overlay | None,
    model: LogLinearModel,
    processing: TextProcessing,
    sources: Sequence[str],
    targets: Sequence[str],
) -> Overlay:
    """The overlay, or a new one, with these pairs too."""
    overlay, device = overlay or Overlay.empty(model.table), model.table.device
    source, target = processing.source.split(sources, device), processing.target.split(targets, device)
    grown = overlay.adding(model, processing.source.lowercase(source), processing.target.lowercase(target))
    orthography = processing.restorer.orthography
    known = orthography.vocabulary.index if orthography else {}
    forms = [form for form in _with_capitals(target) if form.lower() not in known]
    names = [form.lower() for form in _with_capitals(source)]
    names, forms = (list(dict.fromkeys(own)) for own in (overlay.names + names, overlay.forms + forms))
    return dataclasses.replace(
        grown, sources=[*overlay.sources, *sources], targets=[*overlay.targets, *targets], names=names, forms=forms
    )


def without_lines(
    overlay: Overlay | None, model: LogLinearModel, processing: TextProcessing, dev: DevSet
) -> Overlay | None:
    """The overlay, learned again without any pair that has a line of the dev set."""
    if overlay is None:
        return None
    sides = folded_lines(dev.source_lines), folded_lines(itertools.chain(*dev.references))
    rest = corpus_without(Corpus("", overlay.sources, overlay.targets), *sides)
    if rest.target_lines == overlay.targets:
        return overlay
    return taught(None, model, processing, rest.source_lines, rest.target_lines)


def in_folds(
    overlay: Overlay, model: LogLinearModel, processing: TextProcessing, dev: DevSet
) -> list[tuple[DevSet, Overlay]]:
    """Consecutive parts of a dev set, each with an overlay that has not seen it. Neighbouring lines are too alike."""
    size = -(-len(dev.source_lines) // _FOLDS)
    if folded_lines(overlay.targets).isdisjoint(folded_lines(itertools.chain(*dev.references))):
        size = len(dev.source_lines)
    rows = range(len(dev.source_lines))
    parts = [dev.select(list(rows[start : start + size])) for start in rows[::size]]
    return [(part, without_lines(overlay, model, processing, part) or overlay) for part in parts]


def _with_capitals(cased: CasedText) -> list[str]:
    """The words that have a capital of their own: after a word or a comma, in a line that also has small words."""
    tokens = cased.sentences.values
    follows = take_flags((form[0].isalpha() or form == "," for form in cased.forms), tokens).roll(1)
    owners = cased.sentences.owners()
    follows &= torch.isin(owners, owners[take_flags(map(str.islower, cased.forms), tokens)])
    inside = torch.unique(tokens[follows & (cased.sentences.positions() > 0)]).tolist()
    return [form for form in map(cased.forms.__getitem__, inside) if form != form.lower()]


class Folds(Decoder):
    """Decoders of consecutive parts of one text, as one. Their models differ, but take the same weights."""

    def __init__(self, decoders: Sequence[Decoder]) -> None:
        self.decoders, self.device = decoders, decoders[0].device

    @property
    def output_words(self) -> list[str]:
        return list(itertools.chain.from_iterable(own.output_words for own in self.decoders))

    def decode(self, *arguments: Any, **options: Any) -> Decoded:
        parts, sentences, words = [], 0, 0
        for decoder in self.decoders:
            found = decoder.decode(*arguments, **options)
            shifted = found.words.with_values(found.words.values + words)
            parts.append(dataclasses.replace(found, sentence=found.sentence + sentences, words=shifted))
            sentences, words = sentences + len(decoder.lengths), words + len(decoder.output_words)
        return Decoded.concatenate(parts)
