"""What every model promises, whether it is one pair or several joined."""

import copy
import dataclasses
import enum
import functools
import itertools
import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.settings import require
from pivotmt.settings.beam import Beam
from pivotmt.settings.tuning import TuningSettings
from pivotmt.storage.manifest import JOURNAL
from pivotmt.translator.assessments import Assessment, assessments
from pivotmt.translator.completion import completed, widened
from pivotmt.translator.dev import DevSet
from pivotmt.translator.facts import with_facts_fixed
from pivotmt.translator.lines import Line
from pivotmt.translator.memory import Learned, Pair, checked_pairs, recalled, without
from pivotmt.translator.punctuation import mended
from pivotmt.translator.results import Hypothesis, Translation
from pivotmt.translator.revisions import remembered
from pivotmt.translator.segments import Segment, check_segment
from pivotmt.translator.slots import Slots, key_of
from pivotmt.translator.term_lists import Terms, TermTable, checked_terms, with_terms_fixed
from pivotmt.translator.untranslated import treated

if TYPE_CHECKING:
    import torch

    from pivotmt.text.text_side import TextSide
    from pivotmt.translator.shares import Item, Output, Work

logger = logging.getLogger(__name__)

LARGEST_NBEST = 10_000
_MOST_LISTED = 20_000_000  # characters in the n-best lists that are searched at once; they take a gigabyte or two
_NOTHING = Segment("")


class Capability(enum.Enum):
    """What a model may offer beyond translating."""

    TUNE = "weights that a dev set can improve"
    TABLE = "one phrase table, which `pair_of` gives"
    JOIN = "probabilities in that table"
    CORPUS = "the text that it was trained on"
    SCORE = "the probability of any translation, which `scores` gives"


@dataclass(frozen=True)
class Query:
    """How to translate, and what is wanted beside the text and its spans."""

    beam: Beam
    tokenized: bool = False  # the text is only split at white space
    bare: bool = False  # not even the unknown words, nor a remembered line's score
    links: bool = False
    explain: bool = False  # each hop's phrases
    features: bool = False
    typed: str = ""  # a hint: a leg into `typed_language` may favour translations that start like this
    typed_language: str = ""
    confidence: bool = False  # it needs the links too
    warnings: bool = False  # these, though it is bare

    @property
    def uses_memory(self) -> bool:
        """Whether lines are recalled. Memory holds raw text, and is no part of a search that is compared with Moses."""
        return self.beam.memory and self.beam.guards and not self.tokenized

    def needs_draft(self, segment: Segment, pair: Pair) -> bool:
        """Whether a line in memory must still be searched. A corpus's pair keeps the warnings of an equal draft."""
        is_detailed = not self.bare or self.links or self.explain or self.features
        return is_detailed or bool(segment.fixed or segment.paired) or (self.warnings and not pair.is_correction)


Search = Callable[[Sequence[Segment], int, Query], list[list[Translation]]]


class Translator(ABC):
    """A model of any kind, from its `source` language to its `target`. `preset` is fast, default, best or a `Beam`.

    A new kind of leg gives `search`, `reads`, `writes` and `device`; a model made of others gives its `parts`.
    """

    learned: Learned | None = None
    journal_mark: str = ""  # the last change that it holds
    choice: dict[str, Any] | None = None  # why the strategy `auto` chose it
    _is_for_sharing = False  # `lean` has just made it

    kind: ClassVar[str]
    capabilities: ClassVar[frozenset[Capability]] = frozenset()

    if TYPE_CHECKING:  # a leg has fields with these names, and `Composite` has properties

        @property
        def source(self) -> str: ...
        @property
        def target(self) -> str: ...

    @abstractmethod
    def search(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        """From 1 to `n` distinct translations of each segment, best first, that honour its spans."""

    @property
    @abstractmethod
    def reads(self) -> "TextSide": ...

    @property
    @abstractmethod
    def writes(self) -> "TextSide": ...

    @property
    @abstractmethod
    def device(self) -> "torch.device": ...

    @property
    def parts(self) -> Sequence["Translator"]:
        """The models that this one is made of."""
        return ()

    def with_parts(self, parts: Sequence["Translator"]) -> Self:
        """A copy with other models in the places of its `parts`."""
        return self

    @property
    def leaves(self) -> list["Translator"]:
        """The models in it that have no parts, in the order of its paths and legs."""
        return [leaf for part in self.parts for leaf in part.leaves] or [self]

    def can(self, capability: Capability) -> bool:
        return capability in self.capabilities

    def reversed(self) -> "Translator | None":
        """The same model from its target to its source, if it knows that direction too."""
        return None

    def scores(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """The log-probability of each raw target as its source's translation."""
        raise InputError(f"{self.source}-{self.target} is a {self.kind} model, which scores only its own translations")

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        """A copy whose weights do no worse on `dev`."""
        logger.warning("%s-%s is a %s model, which has no weights to tune", self.source, self.target, self.kind)
        return self

    def taught(self, sources: Sequence[str], targets: Sequence[str]) -> Self:
        """A copy that also has the words, phrases and wording of these raw pairs, and shares the rest."""
        return self.with_parts([part.taught(sources, targets) for part in self.parts])

    def blind_to(self, dev: DevSet) -> Self:
        """A copy that was not taught any line of a dev set, so that its drafts of them can be tuned on."""
        return self.with_parts([part.blind_to(dev) for part in self.parts])

    def untaught(self) -> Self:
        """A copy without what `taught` added. Its parts keep what they have learned themselves."""
        parts = [part.untaught() for part in self.parts]
        sides = (list(zip(*part.learned_pairs, strict=True))[:2] for part in parts)
        return self.with_parts([part.taught(*own) if own else part for part, own in zip(parts, sides, strict=True)])

    @property
    def learned_pairs(self) -> list[Pair]:
        """What it has learned since its training, oldest first."""
        return list(self.learned.pairs) if self.learned else []

    def learn(self, sources: Sequence[str], targets: Sequence[str], *, corrections: bool = True) -> Self:
        """A model that knows these lines too, and shares the rest.

        `corrections` come back exactly, and the latest wins. Other pairs are trusted only as a corpus's are.
        """
        if not (pairs := checked_pairs(as_lines(sources), as_lines(targets), corrections)):
            return self
        taught = self.taught([pair.source for pair in pairs], [pair.target for pair in pairs])
        return taught.but(learned=(self.learned or Learned()).added(pairs))

    def forget(self, sources: Sequence[str], targets: Sequence[str] | None = None) -> Self:
        """A model without its corrections of these lines, or only without those that have these targets."""
        return self.relearned(without(self.learned_pairs, as_lines(sources), targets and as_lines(targets)))

    def relearned(self, pairs: list[Pair]) -> Self:
        """A model whose `learned_pairs` are these. It starts afresh only if some that it has must go."""
        known = self.learned_pairs
        model, new = (self, pairs[len(known) :]) if pairs[: len(known)] == known else (self.unlearned(), pairs)
        for corrections, alike in itertools.groupby(new, lambda pair: pair.is_correction):
            sources, targets, _ = zip(*alike, strict=True)
            model = model.learn(sources, targets, corrections=corrections)
        return model

    def unlearned(self) -> Self:
        """A model without all that `learn` added."""
        return self.untaught().but(learned=None)

    def but(self, **fields: Any) -> Self:
        """A copy with other values of some fields. Unlike `replace`, it keeps what is cached."""
        model = copy.copy(self)
        vars(model).update(fields)
        return model

    def recall(self, lines: Sequence[str]) -> list[Pair | None]:
        """The translation that a person gave each line, if it can be trusted."""
        keys, slots = list(map(key_of, lines)), Slots((self.source, self.target), self.reads)
        found = self._trained_pairs(lines, keys)
        if self.learned:
            found = [own + self.learned.with_key(key) for own, key in zip(found, keys, strict=True)]
        distinct = {line: pairs for line, pairs in zip(lines, found, strict=True) if pairs}
        known = {line: recalled(line, pairs, slots) for line, pairs in distinct.items()}
        return list(map(known.get, lines))

    def _trained_pairs(self, lines: Sequence[str], keys: Sequence[int]) -> list[list[Pair]]:
        """For each line, the pairs with its key that the model did not get from `learn`."""
        found = [part.recall(lines) for part in self.parts]
        return [[pair for own in reversed(found) if (pair := own[row])] for row in range(len(lines))]

    def lean(self) -> Self:
        """A copy for sharing, without the training text or any run of three words that only one line of it has."""
        return self._lean().but(learned=None, _is_for_sharing=True)

    def _lean(self) -> Self:
        return self.with_parts([part.lean() for part in self.parts])

    def describe(self) -> dict[str, Any]:
        """What the model holds and how it was made, as JSON values for a reader."""
        learned = {"learned_lines": len(self.learned.sources)} if self.learned else {}
        choice = {"choice": self.choice} if self.choice else {}
        return {"kind": self.kind, "source": self.source, "target": self.target} | learned | choice

    def look_up(self, phrase: str) -> list[dict[str, Any]]:
        """The ways in which the model can translate a phrase, best first."""
        return [entry for part in self.parts for entry in part.look_up(phrase)]

    def translate(
        self,
        lines: Sequence[str],
        preset: str | Beam = "default",
        *,
        tokenized: bool = False,
        unknown: str | None = None,
    ) -> list[str]:
        """Translate ordinary text, line for line. `unknown` says to copy, mark or drop untranslated words."""
        from pivotmt.text.factors import in_files  # it imports torch

        query = Query(Beam.of(preset, unknown), tokenized, bare=True)

        def texts(share: list[str], before: int) -> list[str]:
            with in_files({}, before):
                return [each.text for each in self.best(list(map(Segment, share)), query)]

        return self.on_every_core(texts)(as_lines(lines), 0)

    def on_every_core(self, work: "Work[Item, Output]") -> "Work[Item, Output]":
        """The same work with this model, but with a large batch shared among the cores."""
        from pivotmt.translator.shares import in_shares  # it imports torch

        return functools.partial(in_shares, work, self.device) if self._can_be_shared else work

    @property
    def _can_be_shared(self) -> bool:
        """A network has its own threads, and a user's class may keep state, hold a connection or charge for calls."""
        is_ours = type(self).__module__.startswith("pivotmt.")
        return is_ours and not self.can(Capability.SCORE) and all(part._can_be_shared for part in self.parts)

    def assess(
        self,
        lines: Sequence[str],
        preset: str | Beam = "default",
        *,
        tokenized: bool = False,
        unknown: str | None = None,
    ) -> list[Assessment]:
        """Each line's translation, with the confidence in it and in its words, and the reasons for doubt."""
        segments = as_segments(lines)
        found = self.best(segments, Query(Beam.of(preset, unknown), tokenized, links=True, confidence=True))
        return assessments(segments, found, self.reads, self.writes, tokenized)

    def translate_segments(
        self,
        segments: Sequence[Segment],
        preset: str | Beam = "default",
        *,
        tokenized: bool = False,
        bare: bool = False,
    ) -> list[Translation]:
        """The best translation of each, with its spans in their new places. `bare` is faster, with fewer details."""
        for number, segment in enumerate(segments, 1):
            check_segment(segment, number)
        return self.best(segments, Query(Beam.of(preset), tokenized, bare=bare, warnings=True))

    def translate_in_detail(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]:
        """The best translation of each line, with its links."""
        return self.best(as_segments(lines), Query(Beam.of(preset), tokenized, links=True))

    def explain(
        self, lines: Sequence[str], preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[Translation]:
        """`translate_in_detail`, with the phrases of every hop."""
        return self.best(as_segments(lines), Query(Beam.of(preset), tokenized, links=True, explain=True))

    def complete(self, source: str, prefix: str, preset: str | Beam = "default") -> str:
        """The best translation of a line that starts with exactly `prefix`, which may end inside a word."""
        if not (isinstance(source, str) and isinstance(prefix, str)):
            raise InputError("complete takes one line and the start of its translation, as two strings")
        beam = Beam.of(preset)
        if not prefix or self.recall([source])[0]:
            if (whole := self.translate([source], beam)[0]).startswith(prefix):
                return whole
            beam = dataclasses.replace(beam, memory=False)

        def draft(cell: str, typed: str) -> str:
            query = Query(widened(beam) if typed.strip() else beam, bare=True, typed=typed, typed_language=self.target)
            return self.best([Segment(cell)], query)[0].text

        return completed(source, prefix, draft, self.target, self.writes)

    def lists(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        """`search` as users get it: each line keeps its layout, and its facts are fixed, unless it is in memory."""
        _require_room(segments, n)
        return self._remembering(self._laid_out, segments, range(len(segments)), n, query)

    def _remembering(
        self, search: Search, segments: Sequence[Segment], rows: Sequence[int], n: int, query: Query
    ) -> list[list[Translation]]:
        """A search's lists, with people's translations of some rows first. They get their links from the best draft."""
        pairs = self.recall([segments[row].text for row in rows]) if rows and query.uses_memory else []
        known = {row: pair for row, pair in zip(rows, pairs, strict=False) if pair}
        if n == 1 and (done := {row for row, pair in known.items() if not query.needs_draft(segments[row], pair)}):
            segments = [_NOTHING if row in done else segment for row, segment in enumerate(segments)]
        if any(segments[row].paired for row in known):
            query = dataclasses.replace(query, links=True)
        lists = search(segments, n, query)
        for row, pair in known.items():
            if first := remembered(segments[row], lists[row][0], pair):
                lists[row] = [first, *(each for each in lists[row] if each.text != first.text)][:n]
        return lists

    def _laid_out(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        known = self.reads.vocabulary.index
        cut = self._at_corrections if query.uses_memory and self._has_learned else None
        lines = [Line.of(segment, known, cut) if self._is_guarded(query) else None for segment in segments]
        cells = [
            cell
            for line, segment in zip(lines, segments, strict=True)
            for cell in (line.segments if line else (segment,))
        ]
        if not any(lines):
            return self._guarded(cells, n, query)
        is_new = (bool(line) for line in lines for _ in (line.segments if line else [None]))  # to `recall`
        rows = list(itertools.compress(itertools.count(), is_new))
        found = iter(self._remembering(self._guarded, cells, rows, n, query))
        return [line.translations([next(found) for _ in line.segments]) if line else next(found) for line in lines]

    @property
    def _has_learned(self) -> bool:
        return bool(self.learned) or any(part._has_learned for part in self.parts)

    def _at_corrections(self, text: str) -> list[int]:
        """Where a text's sentences end, but for the last, if some of them were corrected and the whole was not."""
        if len(sentences := self.reads.sentences(text)) < 2:
            return []
        whole, *parts = self.recall([text, *sentences])
        if whole or not any(pair and pair.is_correction for pair in parts):
            return []
        ends = [place + 1 for place, letter in enumerate(text) if not letter.isspace()]
        return [ends[size - 1] for size in itertools.accumulate(len("".join(own.split())) for own in sentences[:-1])]

    def _guarded(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        marked = self.marked(segments, query)
        copies = query.beam.unknown == "copy"
        found = iter(self.search(marked, n, query if copies else dataclasses.replace(query, bare=False)))
        if self._is_guarded(query):
            found = map(functools.partial(mended, reads=self.reads, writes=self.writes), found, marked)
        if not copies:
            found = map(functools.partial(treated, reads=self.reads, choice=query.beam.unknown), found, marked)
        return list(map(_with_own_spans, found, segments))

    def marked(self, segments: Sequence[Segment], query: Query) -> Sequence[Segment]:
        """The segments with a fixed span, after their own, for each number, placeholder, quote and the like."""
        if not self._is_guarded(query):
            return segments
        languages, reads = (self.source, self.target), self.reads
        return [with_facts_fixed(segment, languages, reads) for segment in segments]

    def _is_guarded(self, query: Query) -> bool:
        """Whether the input is raw text. In tokens, the decoder's tallies alone keep the facts."""
        return query.beam.guards and not query.tokenized and not self.reads.factors

    def best(self, segments: Sequence[Segment], query: Query) -> list[Translation]:
        return [found[0] for found in self.lists(segments, 1, query)]

    def nbest(
        self, lines: Sequence[str], n: int, preset: str | Beam = "default", *, tokenized: bool = False
    ) -> list[list[Hypothesis]]:
        """Up to `n` distinct translations of each line, best first."""
        require(1 <= n <= LARGEST_NBEST, "the size of an n-best list", n, f"from 1 to {LARGEST_NBEST}")
        segments, query = as_segments(lines), Query(Beam.of(preset), tokenized, features=True)
        _require_room(segments, n)
        ends = itertools.accumulate(n * len(segment.text) for segment in segments)
        batches = itertools.groupby(segments, lambda _: 2 * next(ends) // _MOST_LISTED)
        lists = (found for _, batch in batches for found in self.lists(list(batch), n, query))
        return [[Hypothesis(each.text, each.total, dict(each.features)) for each in found] for found in lists]

    def with_glossary(self, glossary: TermTable | Mapping[str, str]) -> "Translator":
        """A model that always writes these terms' translations. They add to any that it has, and override those."""
        terms = checked_terms(glossary, (self.source, self.target), self.reads, self.writes)
        return self._with_terms(terms).but(journal_mark=self.journal_mark)

    def _with_terms(self, terms: Terms) -> "Translator":
        keys, forms = ([term[side] for term in sorted(terms)] for side in (0, 1))
        return WithGlossary(self, keys, [terms[term] for term in sorted(terms)], forms if any(forms) else [])

    def save(self, folder: str | Path) -> None:
        """Write a folder that is complete in itself. An earlier model there stays until the new one is whole."""
        from pivotmt.parallel import ranks  # it imports torch
        from pivotmt.text.files import expanded

        if all(leaf._is_for_sharing for leaf in self.leaves) and os.path.lexists(expanded(folder) / JOURNAL):
            raise InputError(f"{folder} holds corrections, which would be shared with the copy", "name another folder")
        ranks.on_first(lambda: storage.save(self, folder))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.source} to {self.target}>"


@dataclass(frozen=True, eq=False, repr=False)
class Storable(Translator):
    """A model whose fields are saved. `Translator` is no dataclass, so that a user's leg can be any kind of class."""

    learned: Learned | None = dataclasses.field(default=None, kw_only=True)
    journal_mark: str = dataclasses.field(default="", kw_only=True, compare=False)
    choice: dict[str, Any] | None = dataclasses.field(default=None, kw_only=True, compare=False)


class Composite(Storable):
    """A model made of others: it reads what its first part reads, and writes what its last part writes."""

    capabilities = frozenset({Capability.TUNE})
    parts_field: ClassVar[str]  # the dataclass's field that lists them

    @property
    def parts(self) -> Sequence[Translator]:
        return getattr(self, self.parts_field)

    def with_parts(self, parts: Sequence[Translator]) -> Self:
        return dataclasses.replace(self, **{self.parts_field: list(parts)})  # type: ignore[arg-type]

    @property
    def source(self) -> str:
        return self.parts[0].source

    @property
    def target(self) -> str:
        return self.parts[-1].target

    @property
    def reads(self) -> "TextSide":
        return self.parts[0].reads

    @property
    def writes(self) -> "TextSide":
        return self.parts[-1].writes

    @property
    def device(self) -> "torch.device":
        return self.parts[0].device

    def describe(self) -> dict[str, Any]:
        return super().describe() | {self.parts_field: [part.describe() for part in self.parts]}


@storage.stored("with-glossary")
@dataclass(frozen=True, eq=False, repr=False)
class WithGlossary(Composite):
    """A model whose input gets a fixed span for each term. It stands here because any model can make one."""

    model: Translator
    terms: list[str]  # their keys, sorted
    translations: list[str]
    forms: list[str] = dataclasses.field(default_factory=list)  # of the terms, if any has a capital; else empty

    kind = "glossary"

    @property
    def parts(self) -> Sequence[Translator]:
        return [self.model]

    def with_parts(self, parts: Sequence[Translator]) -> Self:
        return dataclasses.replace(self, model=parts[0])

    def search(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        return self.model.search(segments, n, query)

    def marked(self, segments: Sequence[Segment], query: Query) -> Sequence[Segment]:
        own = with_terms_fixed(
            segments, self.terms, self.forms, self.translations, self.target, self.reads, query.tokenized
        )
        return super().marked(own, query)

    # Its model does the learning, so that another glossary can take this one's place.

    @property
    def learned_pairs(self) -> list[Pair]:
        return self.model.learned_pairs

    def learn(self, sources: Sequence[str], targets: Sequence[str], *, corrections: bool = True) -> Self:
        return self.with_parts([self.model.learn(sources, targets, corrections=corrections)])

    def unlearned(self) -> Self:
        return self.with_parts([self.model.unlearned()])

    def recall(self, lines: Sequence[str]) -> list[Pair | None]:
        """What its model recalls, but for a corpus's pairs that lack a term's translation. Corrections always stand."""
        found = self.model.recall(lines)
        unsure = {row: pair for row, pair in enumerate(found) if pair and not pair.is_correction}
        segments = [Segment(lines[row]) for row in unsure]
        marked = with_terms_fixed(segments, self.terms, self.forms, self.translations, self.target, self.reads, False)
        for (row, pair), segment in zip(unsure.items(), marked, strict=True):
            if any((span.translation or "").casefold() not in pair.target.casefold() for span in segment.fixed):
                found[row] = None
        return found

    def can(self, capability: Capability) -> bool:
        return capability == Capability.TUNE and self.model.can(capability)

    def _with_terms(self, terms: Terms) -> Translator:
        own = zip(self.terms, self.forms or [""] * len(self.terms), strict=True)
        return self.model._with_terms(dict(zip(own, self.translations, strict=True)) | terms)

    def tuned(self, dev: DevSet, settings: TuningSettings) -> Self:
        return self.with_parts([self.model.tuned(dev, settings)])

    def describe(self) -> dict[str, Any]:
        return self.model.describe() | {"glossary_terms": len(self.terms)}


def _with_own_spans(found: list[Translation], segment: Segment) -> list[Translation]:
    """A segment's translations, without the fixed spans that were added on the way."""
    own = len(segment.fixed)
    return [dataclasses.replace(each, fixed=each.fixed[:own]) if len(each.fixed) > own else each for each in found]


def _require_room(segments: Sequence[Segment], n: int) -> None:
    longest = max((segment.text for segment in segments), key=len, default="") if n > 1 else ""
    if n * len(longest) > _MOST_LISTED:
        raise InputError(
            f"{n:,} translations of the line '{longest[:30]}…', of {len(longest):,} characters, take too much memory",
            f"split it into sentences, or ask for at most {max(_MOST_LISTED // len(longest), 1):,}",
        )


def as_lines(lines: Iterable[str]) -> list[str]:
    """The lines as a list. It guards against passing one string, which would be translated letter by letter."""
    if isinstance(lines, str):
        raise InputError("expected a list of lines, not one string; write [text]")
    lines = list(lines)
    if not all(isinstance(line, str) for line in lines):
        number, line = next((number, line) for number, line in enumerate(lines, 1) if not isinstance(line, str))
        raise InputError(f"line {number} is {line!r}, not a string")
    return lines


def as_segments(lines: Iterable[str]) -> list[Segment]:
    return list(map(Segment, as_lines(lines)))
