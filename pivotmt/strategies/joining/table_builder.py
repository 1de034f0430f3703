"""What the strategies that end in one phrase table share: its parts, and the system around it."""

import dataclasses
import functools
import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from pivotmt.errors import InputError
from pivotmt.phrases import PhraseTable
from pivotmt.phrases.mixing import Component, mix
from pivotmt.phrases.sure_words import SureWords
from pivotmt.phrases.triangulation import TriangulationSettings, triangulate
from pivotmt.settings import require
from pivotmt.strategies.joining.ends import ends_of
from pivotmt.strategies.joining.made_corpora import Bitext, CorpusMaker, carried_corpora, matched_corpus
from pivotmt.strategies.joining.reversal import corpus_of
from pivotmt.strategies.joining.teachers import Backwards, is_teacher, pairs_among
from pivotmt.strategies.request import Request
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.extra_features import extra_features
from pivotmt.systems.phrase.pair import Corpora, PhraseBased
from pivotmt.systems.phrase.training import Stopwatch, initial_model, train_reranker
from pivotmt.tensors.memory import release_freed_memory
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import UNKNOWN, Text
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)

TEACHER = "teacher_"  # starts the names of the tables of teachers' text


@dataclass(frozen=True)
class MixtureSettings:
    keep: int
    class_lms: tuple[int, ...]
    phrase_weight: float
    triangulated_weight: float
    synthetic_weight: float
    direct_weight: float
    shortest_match: int

    def __post_init__(self) -> None:
        for name in ("keep", "triangulated_weight", "synthetic_weight", "direct_weight"):
            require(getattr(self, name) > 0, f"strategy.{name}", getattr(self, name), "above 0")


def _shared_out(components: list[Component], total: float) -> list[Component]:
    """The components with shares of `total`. Larger tables get more, though less than in proportion."""
    sizes = [(len(component.table) + 1) ** 0.5 for component in components]
    pairs = zip(components, sizes, strict=True)
    return [dataclasses.replace(component, weight=total * size / sum(sizes)) for component, size in pairs]


def _named_apart(components: list[Component]) -> list[Component]:
    """The components with distinct names: two paths may have one pivot, and scores are known by name."""
    names = [component.name for component in components]
    return [
        dataclasses.replace(part, name=f"{part.name}_{earlier + 1}")
        if (earlier := names[:number].count(part.name))
        else part
        for number, part in enumerate(components)
    ]


def _path_name(legs: Sequence[PhraseBased]) -> str:
    return "-".join(leg.target for leg in legs[:-1])


def _pivot_overlap(legs: Sequence[PhraseBased]) -> float:
    """The least share, over a path's pivots, of the words in one leg's phrases that the next leg knows."""
    shares = []
    for first, second in itertools.pairwise(legs):
        table = first.model.table
        known = second.model.table.source_vocabulary.ids(table.target_vocabulary.words, table.device) != UNKNOWN
        sample = table.targets[:: len(table) // 100_000 + 1]
        shares.append(int(take(known, sample).sum()) / max(int(sample.count_nonzero()), 1))
        level = logging.WARNING if shares[-1] < 0.5 else logging.INFO
        names = second.source, second.target, 100 * shares[-1], first.source, first.target
        logger.log(level, "%s-%s knows %.0f%% of the words that %s-%s writes", *names)
    return round(min(shares), 3)


class TableBuilder:
    """The components of one table. A strategy adds the kinds that it wants, and asks for the system."""

    def __init__(self, request: Request) -> None:
        self.request, self.settings = request, request.settings(MixtureSettings)
        request.check_tables()
        self.routes = request.routes
        own = [pairs_among(legs) for legs in self.routes if not any(map(is_teacher, legs))]
        self.paths = [legs for legs in own if len(legs) > 1]  # those without a teacher
        self.directs = [legs[0] for legs in own if len(legs) == 1]
        self.watch = Stopwatch(request.name)
        self.components: list[Component] = []
        self.corpus: AlignedCorpus | None = None  # all real and translated pairs
        self.has_translated_pairs = False
        self.teachers_corpora: list[AlignedCorpus] = []  # those of its pairs that teachers made
        self.tokenizers: dict[str, Tokenizer] = {}
        self.teachers_text: dict[str, list[str]] = {}

    def without_corpus(self) -> list[str]:
        """The legs of paths that are lean or imported."""
        pairs = pairs_among(leg for legs in self.routes if len(legs) > 1 for leg in legs)
        return [f"{leg.source}-{leg.target}" for leg in pairs if leg.corpus is None]

    def add_triangulated(self) -> None:
        join = functools.partial(triangulate, settings=self.request.settings(TriangulationSettings))
        with self.watch.stage("triangulation"):
            tables = [functools.reduce(join, (leg.model.table for leg in legs)) for legs in self.paths]
        named = [Component(f"via_{_path_name(legs)}", table, 1) for legs, table in zip(self.paths, tables, strict=True)]
        self.components += _shared_out(named, self.settings.triangulated_weight)

    def add_real_pairs(self) -> None:
        self._add_corpora({"direct": self._real_pairs()})

    def add_real_and_translated_pairs(self) -> None:
        groups = {"direct": self._real_pairs(), **self._translated_pairs()}
        self.has_translated_pairs = True
        self._dev_set()  # made now, so that the reversed legs are gone before the alignment
        self._add_corpora(groups)

    def _dev_set(self) -> DevSet | None:
        """The request's dev set. Making it is the last use of the reversed legs, so their large tables are let go."""
        dev = self.request.dev
        self.request.reversed_legs.forget()
        release_freed_memory()
        return dev

    def _add_corpora(self, groups: dict[str, list[Bitext]]) -> None:
        """A table for each group. All are aligned together, so that a small direct corpus gains from the others."""
        groups = {name: bitexts for name, bitexts in groups.items() if any(len(source) for source, _ in bitexts)}
        tables = self._tables_of(groups) if groups else {}
        real = [Component("direct", tables.pop("direct"), 1)] if "direct" in tables else []
        real += [Component("direct_table", leg.model.table, 1) for leg in self.directs if leg.corpus is None]
        synthetic = [Component(name, table, 1) for name, table in tables.items()]
        self.components += _shared_out(synthetic, self.settings.synthetic_weight)
        self.components += _shared_out(real, self.settings.direct_weight)

    def _real_pairs(self) -> list[Bitext]:
        bitexts = [(leg.corpus.source, leg.corpus.target) for leg in self.directs if leg.corpus]
        for legs in self.paths:
            if all(leg.corpus for leg in legs):
                bitexts.append(matched_corpus(legs, self.settings.shortest_match))
                if count := len(bitexts[-1][0]):
                    logger.info("the legs through %s share %d sentences, now direct pairs", _path_name(legs), count)
        return bitexts

    def _translated_pairs(self) -> dict[str, list[Bitext]]:
        """Pairs whose target is real, and the others. Those that a teacher had a part in stay apart."""
        groups: dict[str, list[Bitext]] = {kind + way: [] for kind in ("", TEACHER) for way in ("forward", "backward")}
        maker = CorpusMaker(self.request)
        self._check_teachers()
        with self.watch.stage("synthetic text"):
            for legs in (legs for legs in self.routes if len(legs) > 1):
                for number in carried_corpora(legs):
                    way = "backward" if number == len(legs) - 1 else "forward"
                    groups[TEACHER * any(map(is_teacher, legs)) + way].append(maker.translated(legs, number))
        self.tokenizers, self.teachers_text = maker.tokenizers, maker.teachers_text
        return groups

    def _check_teachers(self) -> None:
        idle = [legs for legs in self.routes if any(map(is_teacher, legs)) and not carried_corpora(legs)]
        for legs in idle:
            teacher = next(filter(is_teacher, legs))
            name, path = f"{teacher.source}-{teacher.target}", "-".join([legs[0].source, *(leg.target for leg in legs)])
            cause = f"{name} has no table, and no corpus of the path {path} to translate"
            remedy = "it needs a leg that keeps its corpus"
            if isinstance(teacher, Backwards):
                remedy = "put it before a leg that keeps its corpus"
            elif not teacher.reversed() and any(map(corpus_of, legs[legs.index(teacher) :])):
                cause = f"{name} cannot translate back into '{teacher.source}'"
                remedy = f"in its place, give a model from {teacher.target} to {teacher.source} as backwards:MODEL"
            if len(idle) == len(self.routes):
                raise InputError(cause, f"{remedy}, or choose a strategy such as cascade")
            logger.warning("%s, so %s leaves the path out; %s", cause, self.request.name, remedy)

    def _tables_of(self, groups: dict[str, list[Bitext]]) -> dict[str, PhraseTable]:
        training = self.request.training
        source, target = map(
            Text.concatenate, zip(*(bitext for group in groups.values() for bitext in group), strict=True)
        )
        with self.watch.stage("alignment"):
            links = training.links(source, target)
        self.corpus, tables, start = AlignedCorpus(source, target, links), {}, 0
        with self.watch.stage("phrases"):
            for name, bitexts in groups.items():
                stop = start + sum(len(side) for side, _ in bitexts)
                rows = where_true(links.lengths[start:stop] > 0) + start
                own = self.corpus.select(rows)
                tables[name] = own.table(training.phrases)
                self.teachers_corpora += [own] * name.startswith(TEACHER)
                start = stop
        return tables

    def system(self, good_enough: float | None = None) -> PhraseBased:
        """The components, mixed and tuned. `good_enough` is as for `mix`."""
        request, first, last = self.request, self.routes[0][0], self.routes[0][-1]
        overlap = {_path_name(legs): _pivot_overlap(legs) for legs in self.paths}
        dev = self._dev_set()
        components = _named_apart([component for component in self.components if len(component.table)])
        if not components:
            raise InputError("the legs have no pivot phrase in common; check that each model's languages are as named")
        parts = [
            {"name": part.name, "phrase_pairs": len(part.table), "weight": round(part.weight, 3)} for part in components
        ]
        self.components.clear()
        with self.watch.stage("mixing"):
            table = mix(components, self.settings.keep, good_enough) if len(components) > 1 else components[0].table
        ends = ends_of(request, table, self.tokenizers, self.teachers_text)
        settings = dataclasses.replace(
            request.training.model,
            phrase_weight=self.settings.phrase_weight,
            class_lms=request.training.model.class_lms or self.settings.class_lms,
        )
        reranker = train_reranker(self.corpus, request.training, self.watch)
        record = {
            "strategy": request.name,
            "paths": [[legs[0].source, *(leg.target for leg in legs)] for legs in self.routes],
            "components": parts,
            "pivot_overlap": overlap,
            "dev": "given" if request.given_dev else "made from the legs" if dev else None,
            "settings": request.config["strategy"],
            "seconds": self.watch.seconds,
        }
        if teachers := {id(leg): leg for legs in self.routes for leg in legs if is_teacher(leg)}:
            record["teachers"] = [leg.describe() for leg in teachers.values()]
        model = initial_model(table, ends.lms, settings, extra_features(table, ends.target_text, self.corpus, settings))
        sure_words = (
            self.corpus.sure_words() if self.has_translated_pairs and self.corpus else SureWords.of_table(table)
        )
        origins = self._origins(0), self._origins(-1)
        languages = first.source, last.target
        system = PhraseBased(*languages, ends.processing, model, None, record, reranker, sure_words, origins)
        return system.tuned(dev, request.tuning) if dev else system

    def _origins(self, end: int) -> Corpora:
        """The corpora that one end's text came from, by which a lean copy tells what is common."""
        legs = [legs[end] for legs in self.routes]
        own = (corpus for pair in pairs_among(legs) for corpus in pair.corpora_by_side[end])
        return (*own, *self.teachers_corpora * any(map(is_teacher, legs)))
