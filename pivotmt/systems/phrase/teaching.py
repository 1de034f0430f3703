"""Raw pairs into a pair's overlay, and overlays that have not seen the lines of a dev set."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from pivotmt.corpus.holding_out import Corpus, corpus_without, folded_lines
from pivotmt.decode import LogLinearModel
from pivotmt.overlay.overlay import Overlay
from pivotmt.settings import build, load_config
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take_flags
from pivotmt.text.tokenizer import CasedText
from pivotmt.text.vocabulary import Text
from pivotmt.translator.dev import DevSet

_FOLDS, _SMALL_SHARE = 4, 0.03
_FEWEST_TO_ALIGN, _SMALL_CORPUS = 150, 1_000_000  # new pairs; tokens


@dataclass(frozen=True, eq=False)
class OverlayMaker:
    """Makes overlays for one pair."""

    model: LogLinearModel
    processing: TextProcessing
    corpus: AlignedCorpus | None = None
    trained_with: dict[str, Any] = dataclasses.field(default_factory=dict)  # the settings in the pair's record

    def taught(
        self, overlay: Overlay | None, sources: Sequence[str], targets: Sequence[str], links: Ragged | None = None
    ) -> Overlay:
        """The overlay, or a new one, with these pairs too."""
        processing, device = self.processing, self.model.table.device
        overlay = overlay or Overlay.empty(self.model.table)
        source, target = processing.source.split(sources, device), processing.target.split(targets, device)
        texts = processing.source.lowercase(source), processing.target.lowercase(target)
        links = self._aligned(*texts) if links is None else links
        tokens = len(self.corpus.target.sentences.values) if self.corpus else 0
        tokens *= tokens > _SMALL_CORPUS  # a small one gains even from more text like its own
        only_new_words = self._are_few_held_out(sources, targets)
        grown = overlay.adding(self.model, *texts, links, tokens, only_new_words=only_new_words)
        known = processing.restorer.orthography.vocabulary.index if processing.restorer.orthography else {}
        return dataclasses.replace(
            grown,
            sources=[*overlay.sources, *sources],
            targets=[*overlay.targets, *targets],
            names=list(dict.fromkeys(overlay.names + [form.lower() for form in _with_capitals(source)])),
            forms=overlay.forms + [form for form in _with_capitals(target) if form.lower() not in known],
        )

    def _are_few_held_out(self, sources: Sequence[str], targets: Sequence[str]) -> bool:
        """Whether these are the pairs that were held out of the corpus, and too small a share of it to pay their time.

        They are known by their text, since `forget` teaches them again from a list that does not mark them.
        """
        if not (self.corpus and (held_out := self.corpus.held_out)):
            return False
        are_few = len(held_out.source_lines) < _SMALL_SHARE * len(self.corpus.source)
        return are_few and (list(sources), list(targets)) == (held_out.source_lines, held_out.references[0])

    def _aligned(self, source: Text, target: Text) -> Ragged | None:
        """Links for many pairs beside a small corpus, whose table knows too little. They are worth some seconds."""
        corpus = self.corpus
        if not corpus or len(source) < _FEWEST_TO_ALIGN or len(corpus.source.sentences.values) > _SMALL_CORPUS:
            return None
        both = Text.concatenate([corpus.source, source]), Text.concatenate([corpus.target, target])
        config = load_config()  # for the keys that an older record lacks
        config |= {group: config[group] | self.trained_with.get(group, {}) for group in ("aligner", "phrases")}
        links = build(TrainingSettings, config).links(*both).slice(len(corpus.source), len(both[0]))
        return links.with_values(links.values.reshape(-1, 2).int())

    def without(self, overlay: Overlay, dev: DevSet) -> Overlay:
        """The overlay, learned again without any pair that has a line of the dev set."""
        sides = folded_lines(dev.source_lines), folded_lines(itertools.chain(*dev.references))
        rest = corpus_without(Corpus("", overlay.sources, overlay.targets), *sides)
        rows = [row for row, line in enumerate(rest.target_lines) if line]
        if len(rows) == len(overlay.targets):
            return overlay
        sources, targets = ([lines[row] for row in rows] for lines in (overlay.sources, overlay.targets))
        return self.taught(None, sources, targets, overlay.links.select(overlay.links.offsets.new_tensor(rows)))

    def in_folds(self, overlay: Overlay, dev: DevSet) -> list[tuple[DevSet, Overlay]]:
        """Consecutive parts of a dev set, each with an overlay that has not seen it. Neighbours are too alike."""
        rows = range(len(dev.source_lines))
        is_new = folded_lines(overlay.targets).isdisjoint(folded_lines(itertools.chain(*dev.references)))
        size = len(rows) if is_new else math.ceil(len(rows) / _FOLDS)
        parts = [dev.select(list(rows[start : start + size])) for start in rows[::size]]
        return [(part, self.without(overlay, part)) for part in parts]


def _with_capitals(cased: CasedText) -> list[str]:
    """The words that have a capital of their own: after a word or a comma, in a line that also has small words."""
    tokens = cased.sentences.values
    follows = take_flags((form[0].isalpha() or form == "," for form in cased.forms), tokens).roll(1)
    owners = cased.sentences.owners()
    follows &= torch.isin(owners, owners[take_flags(map(str.islower, cased.forms), tokens)])
    inside = torch.unique(tokens[follows & (cased.sentences.positions() > 0)]).tolist()
    return [form for form in map(cased.forms.__getitem__, inside) if form != form.lower()]
