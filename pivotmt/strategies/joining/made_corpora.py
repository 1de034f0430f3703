"""Source-target corpora made from the legs': by translating their pivot sides, or by matching them."""

import logging
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.decode import Decoder
from pivotmt.errors import InputError
from pivotmt.settings import require
from pivotmt.settings.beam import Beam
from pivotmt.strategies.joining.raw_text import source_restorer, written
from pivotmt.strategies.joining.reversal import corpus_of, is_reversible
from pivotmt.strategies.joining.teacher_cache import TeacherCache
from pivotmt.strategies.joining.teachers import Backwards, is_teacher, pairs_among
from pivotmt.strategies.request import Request
from pivotmt.systems.phrase.pair import PhraseBased, pair_of
from pivotmt.tensors.segments import where_true
from pivotmt.text.long_sentences import split_long
from pivotmt.text.restorer import Restorer
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text
from pivotmt.translator.contract import Translator

logger = logging.getLogger(__name__)

Bitext = tuple[Text, Text]

_LINES_TO_TIME = 64


@dataclass(frozen=True)
class SyntheticSettings:
    beam: str
    teacher_lines: int | None

    def __post_init__(self) -> None:
        lines = self.teacher_lines
        require(lines is None or lines > 0, "strategy.teacher_lines", lines, "above 0, or null for all")


def carried_corpora(legs: Sequence[Translator]) -> list[int]:
    """The numbers of a path's legs whose corpora can be carried back to its start and on to its end."""
    return [
        number
        for number, leg in enumerate(legs)
        if corpus_of(leg)
        and all(map(is_reversible, legs[:number]))
        and not any(isinstance(later, Backwards) for later in legs[number + 1 :])
    ]


@dataclass(frozen=True, eq=False)
class _Journey:
    """One side of a leg's corpus, and the legs that carry it to that end of the path."""

    text: Text
    owner: PhraseBased
    legs: Sequence[Translator]
    backwards: bool


class CorpusMaker:
    """Carries corpora along a request's paths: as tokens through a table, and as raw text through a teacher."""

    def __init__(self, request: Request) -> None:
        self.request, self.settings = request, request.settings(SyntheticSettings)
        self.beam = Beam.of(self.settings.beam)
        pairs = pairs_among(leg for legs in request.routes for leg in legs)[::-1]
        self.tokenizers = {pair.source: pair.processing.source for pair in pairs}
        self.tokenizers |= {pair.target: pair.processing.target for pair in pairs}
        self.restorers = {pair.target: pair.processing.restorer for pair in pairs}
        self.teachers_text: dict[str, list[str]] = {}  # by language

    def translated(self, legs: Sequence[Translator], number: int) -> Bitext:
        """One leg's corpus, with its source side carried back to the path's start and its target side on to the end."""
        source, target = map(self._carry, self._journeys(legs, number))
        if not any(map(is_teacher, legs)):
            return source, target
        rows = where_true((source.sentences.lengths > 0) & (target.sentences.lengths > 0))
        if dropped := len(source) - len(rows):
            logger.info("left out %d of %d pairs, whose translation failed a check", dropped, len(source))
        return source.select(rows), target.select(rows)

    def seconds_left(self) -> float:
        """About how long the teachers still need, by their speed on a few lines. It is 0 if their work is cached."""
        paths = (legs for legs in self.request.paths if any(map(is_teacher, legs)))
        journeys = (own for legs in paths for number in carried_corpora(legs) for own in self._journeys(legs, number))
        return sum(seconds for journey in journeys for seconds in self._seconds(journey))

    def _seconds(self, journey: _Journey) -> Iterator[float]:
        if not any(map(is_teacher, journey.legs)):
            return
        lines = written(journey.text, self._restorer(journey.owner, journey.backwards))
        if is_teacher(journey.legs[0]):
            lines = TeacherCache(journey.legs[0], self.beam, backwards=journey.backwards).missing(lines)
        sample = lines[:_LINES_TO_TIME]
        for leg in journey.legs if sample else ():
            model = self.request.reversed_legs.of(leg) if journey.backwards else leg
            model.translate(sample[:1], self.beam)  # a network is loaded when it is first used
            began = time.perf_counter()
            sample = model.translate(sample, self.beam)
            yield is_teacher(leg) * (time.perf_counter() - began) * len(lines) / len(sample)

    def _journeys(self, legs: Sequence[Translator], number: int) -> tuple[_Journey, _Journey]:
        owner = pair_of(legs[number])
        assert owner.corpus
        source, target = owner.corpus.source, owner.corpus.target
        if any(map(is_teacher, legs)):
            rows = _shuffled(len(source), owner.device)[: self.settings.teacher_lines]
            source, target = source.select(rows), target.select(rows)
        return _Journey(source, owner, legs[:number][::-1], True), _Journey(target, owner, legs[number + 1 :], False)

    def _carry(self, journey: _Journey) -> Text:
        text, last, lines = journey.text, journey.owner, None
        for leg in journey.legs:
            if is_teacher(leg):
                lines = lines or written(text, self._restorer(last, journey.backwards))
                lines = TeacherCache(leg, self.beam, backwards=journey.backwards).translate(lines)
                text = self._encoded(lines, leg.source if journey.backwards else leg.target, text.device)
                continue
            last, lines = pair_of(leg), None
            pair = pair_of(self.request.reversed_legs.of(leg)) if journey.backwards else last
            pieces, bounds = split_long(text, self.beam.longest_piece)
            decoder = Decoder(pair.model, pieces, self.beam)
            text = decoder.as_text(decoder.decode().words.join(bounds))
        return text

    def _restorer(self, leg: PhraseBased, backwards: bool) -> Restorer | None:
        return (self.restorers.get(leg.source) or source_restorer(leg)) if backwards else leg.processing.restorer

    def _encoded(self, lines: list[str], language: str, device: torch.device) -> Text:
        """A teacher's lines as tokens. Where no table has its language, they also show how to cut that."""
        if not (sound := list(filter(str.strip, lines))):
            raise InputError(f"no translation into '{language}' passed its teacher's checks", "try another model")
        self.teachers_text.setdefault(language, []).extend(sound)
        if language not in self.tokenizers:
            mono = self.request.mono if language == self.request.paths[0][-1].target else ()
            known = [*sound, *(line for text in mono for line in text)]
            self.tokenizers[language] = Tokenizer.learn(known, self.request.training.tokenizer)
        return self.tokenizers[language].encode(lines, device)


def _shuffled(count: int, device: torch.device) -> Tensor:
    """[count] rows, always in the same order, so that a limit takes a fair sample and a higher one only adds to it."""
    return torch.tensor(random.Random(0).sample(range(count), count), dtype=torch.int64, device=device)


def matched_corpus(legs: Sequence[PhraseBased], shortest: int) -> Bitext:
    """The real source-target pairs of a path whose legs share pivot sentences of at least `shortest` tokens."""
    first, *rest = (leg.corpus for leg in legs)
    assert first
    source, pivot = first.source, first.target
    for corpus in rest:
        assert corpus
        rows = {sentence: row for row, sentence in enumerate(map(tuple, corpus.source.sentences.tolist()))}
        wanted = map(tuple, pivot.in_vocabulary(corpus.source.vocabulary).tolist())
        match = torch.tensor([rows.get(sentence, -1) for sentence in wanted], dtype=torch.int64, device=source.device)
        found = where_true((match >= 0) & (pivot.sentences.lengths >= shortest))
        source, pivot = source.select(found), corpus.target.select(match[found])
    return source, pivot
