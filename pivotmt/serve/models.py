"""The models on offer, and what the server asks of them."""

import contextlib
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from pivotmt.errors import InputError
from pivotmt.serve.languages import Language, detect, named, public_code
from pivotmt.serve.pieces import Pieces
from pivotmt.serve.refusals import Refusal
from pivotmt.settings.beam import Beam
from pivotmt.text.patterns import find_tokens
from pivotmt.translator.contract import Query, Translator
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment

LONGEST_PIECE = 2000  # characters; a longer line is cut into sentences, so that it cannot hold up other clients
_GUARDED = "Qzx: “qzx” (12) 1 250,5 % 3.5 km 2e <b>%s</b> &Qzx d&eacute; A5-0248 https://example.org M. Qzx"


@dataclass(eq=False)
class Model:
    name: str
    source: Language
    target: Language
    translator: Translator  # a correction puts another in its place
    beam: Beam

    def translate(self, segments: list[Segment]) -> list[Translation]:
        return self.translator.best(segments, Query(self.beam, bare=True))

    def sentences(self, line: str) -> list[str]:
        """A line's sentences, with an endless one in pieces. A line that is in memory stays whole."""
        if self.beam.memory and len(line) <= LONGEST_PIECE and self.translator.recall([line])[0]:
            return [line]
        return [piece for sentence in self.translator.reads.sentences(line) for piece in _bounded(sentence)]

    def pieces(self, line: str) -> list[str]:
        return [line] if len(line) <= LONGEST_PIECE else self.sentences(line)


def _bounded(sentence: str) -> list[str]:
    if len(sentence) <= LONGEST_PIECE:
        return [sentence]
    is_one_token = len(find_tokens(max(sentence.split(), key=len))) == 1  # a long URL, say, which stays whole
    return textwrap.wrap(sentence, LONGEST_PIECE, break_long_words=not is_one_token, break_on_hyphens=False)


@dataclass(frozen=True)
class Choices:
    """The task of listing each line's best translation and then its alternatives."""

    model: Model
    alternatives: int
    explain: bool

    def __call__(self, segments: list[Segment]) -> list[list[Translation]]:
        query = Query(self.model.beam, links=self.explain, explain=self.explain, confidence=self.explain)
        return self.model.translator.lists(segments, self.alternatives + 1, query)


@dataclass(frozen=True)
class Completion:
    """The task of translating a line so that it starts with what a user has typed."""

    model: Model
    prefix: str

    def __call__(self, segments: list[Segment]) -> list[str]:
        return [self.model.translator.complete(segment.text, self.prefix, self.model.beam) for segment in segments]


class Catalogue:
    """The served models and their languages. Where several serve one pair, the first is its default."""

    def __init__(self, translators: Mapping[str, Translator], beam: Beam) -> None:
        self.models: list[Model] = []
        self.known: dict[str, Language] = {}  # by the models' own codes, with the pivots
        for leg in (leg for translator in translators.values() for leg in translator.leaves):
            for code, side in (leg.source, leg.reads), (leg.target, leg.writes):
                if code not in self.known or not self.known[code].has_words:
                    self.known[code] = Language(public_code(code), side.tokenizer, side.vocabulary)
        for name, translator in translators.items():
            source, target = self.known[translator.source], self.known[translator.target]
            self.models.append(Model(name, source, target, translator, beam))
        self.languages = list(dict.fromkeys([m.source for m in self.models] + [m.target for m in self.models]))

    def warm_up(self) -> None:
        """Have the tables, patterns and indexes that are made on first use made now."""
        for model in self.models:
            words = model.source.vocabulary.words
            name, rare, common = "".join(words[20:21]).capitalize(), " ".join(words[-20:]), " ".join(words[:40])
            line = f"{rare.capitalize()} {common}. {_GUARDED} {name}."
            with contextlib.suppress(InputError):  # a model may want factors in its input
                document = Pieces.of_text(line, model.sentences)
                document.written(model.translate(document.segments), model.target.code)
                Choices(model, 1, explain=True)([Segment(line)])
            detect(line, self.languages)
            named(model.source.code, self.languages)

    def sources(self, target: Language) -> list[Language]:
        return list(dict.fromkeys(model.source for model in self.models if model.target is target))

    def model(self, source: Language, target: Language, name: str | None) -> Model:
        fitting = [model for model in self.models if model.source is source and model.target is target]
        if not fitting:
            wanted, given = (f"{language.name} ({language.code})" for language in (target, source))
            raise Refusal(400, f"{wanted} is not available as a target language from {given}")
        for model in fitting:
            if name in (None, model.name):
                return model
        raise Refusal(400, f"That model does not serve this pair; choose from {', '.join(m.name for m in fitting)}")
