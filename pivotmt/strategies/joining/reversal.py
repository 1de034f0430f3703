"""Legs turned round, to translate from a pivot back towards the source."""

import dataclasses
from collections.abc import Sequence

from pivotmt.lm import LanguageModel, estimate
from pivotmt.phrases.sure_words import SureWords
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.strategies.joining.teacher_cache import TeacherCache
from pivotmt.strategies.joining.teachers import is_teacher
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.pair import PhraseBased, pair_of
from pivotmt.systems.phrase.processing import TextProcessing
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.systems.phrase.training import initial_model
from pivotmt.text.patterns import rejoin_split_words
from pivotmt.text.restorer import Restorer
from pivotmt.text.vocabulary import Text
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.dev import DevSet


def corpus_of(leg: Translator) -> AlignedCorpus | None:
    """A leg's corpus, or None if it is lean, imported, or itself joined from others."""
    return pair_of(leg).corpus if leg.can(Capability.CORPUS) else None


def is_reversible(leg: Translator) -> bool:
    return bool(leg.reversed() if is_teacher(leg) else corpus_of(leg))


class ReversedLegs:
    """The legs turned round, each built from its own corpus and links when it is first asked for."""

    def __init__(self, legs: Sequence[Translator], settings: TrainingSettings) -> None:
        self.legs, self.settings = list({id(leg): leg for leg in legs}.values()), settings
        self.models: dict[int, PhraseBased] = {}
        self.lms: dict[str, LanguageModel] = {}

    def of(self, leg: Translator) -> Translator:
        if is_teacher(leg) and (turned := leg.reversed()):
            return turned
        if id(leg) not in self.models:
            leg = pair_of(leg)
            assert leg.corpus
            table = leg.corpus.reversed().table(self.settings.phrases)
            model = initial_model(table, [self._lm(leg.source)], self.settings.model)
            processing = TextProcessing(leg.processing.target, leg.processing.source, Restorer(None))
            sure = leg.sure_words and SureWords(leg.sure_words.target, leg.sure_words.source)
            self.models[id(leg)] = PhraseBased(leg.target, leg.source, processing, model, None, {}, sure_words=sure)
        return self.models[id(leg)]

    def translate(self, leg: Translator, lines: Sequence[str], tuning: TuningSettings) -> list[str]:
        """Translate back, into text that the leg cuts as it would real input, with no capitals and spaced tokens."""
        if is_teacher(leg):
            return TeacherCache(leg, Beam.of("default"), backwards=True).translate(lines)
        backwards, corpus = pair_of(self.of(leg)), corpus_of(leg)
        if corpus and corpus.dev:  # untuned output is too short, and would teach a strategy to write too much
            tokens = backwards.processing.target.encode(corpus.dev.source_lines, leg.device).tokens()
            turned = DevSet(
                corpus.dev.references[0], [[rejoin_split_words(" ".join(own)) for own in tokens]], sets_style=False
            )
            tuner = dataclasses.replace(tuning.tuner, metric="bleu", rounds=min(tuning.tuner.rounds, 3), marked_words=0)
            backwards = backwards.tuned(turned, dataclasses.replace(tuning, tuner=tuner))
        found = backwards.translate(lines)
        return found if backwards.processing.target.pretokenized else list(map(rejoin_split_words, found))

    def forget(self) -> None:
        self.models.clear()
        self.lms.clear()

    def _lm(self, language: str) -> LanguageModel:
        if language not in self.lms:
            corpora = [corpus_of(leg) for leg in self.legs if leg.source == language]
            text = Text.concatenate([corpus.source for corpus in corpora if corpus])
            self.lms[language] = estimate(text, self.settings.lm)
        return self.lms[language]
