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
from pivotmt.settings.beam import Beam
from pivotmt.strategies.joining.made_corpora import Bitext, matched_corpus, translated_corpus
from pivotmt.strategies.request import Request
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.extra_features import extra_features
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.training import Stopwatch, initial_model, train_reranker
from pivotmt.tensors.memory import release_freed_memory
from pivotmt.tensors.segments import take, where_true
from pivotmt.text.restorer import Restorer
from pivotmt.text.vocabulary import UNKNOWN, Text
from pivotmt.translator.dev import DevSet

logger = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class SyntheticSettings:
    beam: str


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
        self.routes = request.phrase_based_routes()
        self.paths = [legs for legs in self.routes if len(legs) > 1]
        self.directs = [legs[0] for legs in self.routes if len(legs) == 1]
        self.watch = Stopwatch(request.name)
        self.components: list[Component] = []
        self.corpus: AlignedCorpus | None = None  # all real and translated pairs

    def without_corpus(self) -> list[str]:
        """The legs of paths that are lean or imported."""
        return [f"{leg.source}-{leg.target}" for legs in self.paths for leg in legs if leg.corpus is None]

    def add_triangulated(self) -> None:
        join = functools.partial(triangulate, settings=self.request.settings(TriangulationSettings))
        with self.watch.stage("triangulation"):
            tables = [functools.reduce(join, (leg.model.table for leg in legs)) for legs in self.paths]
        named = [Component(f"via_{_path_name(legs)}", table, 1) for legs, table in zip(self.paths, tables, strict=True)]
        self.components += _shared_out(named, self.settings.triangulated_weight)

    def add_real_pairs(self) -> None:
        self._add_corpora({"direct": self._real_pairs()})

    def add_real_and_translated_pairs(self) -> None:
        beam = Beam.of(self.request.settings(SyntheticSettings).beam)
        groups = {"direct": self._real_pairs(), **self._translated_pairs(beam)}
        self._dev_set()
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

    def _translated_pairs(self, beam: Beam) -> dict[str, list[Bitext]]:
        """Pairs whose target is real, and the others."""
        groups: dict[str, list[Bitext]] = {"forward": [], "backward": []}
        with self.watch.stage("synthetic text"):
            for legs in self.paths:
                # Carrying text back needs the corpora of all legs before it.
                for number, leg in enumerate(itertools.takewhile(lambda leg: leg.corpus, legs)):
                    bitext = translated_corpus(legs, number, self.request.reversed_legs, beam)
                    groups["backward" if leg is legs[-1] else "forward"].append(bitext)
        return groups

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
                tables[name] = self.corpus.select(rows).table(training.phrases)
                start = stop
        return tables

    def system(self, good_enough: float | None = None) -> PhraseBased:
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
        # Legs of one experiment have equal LMs; legs trained apart each bring their own.
        lms = {
            (*lm.counts, frozenset(lm.vocabulary.words)): lm
            for legs in self.routes[::-1]
            for lm in legs[-1].language_models
        }
        weights = dataclasses.replace(
            request.training.model,
            phrase_weight=self.settings.phrase_weight,
            class_lms=request.training.model.class_lms or self.settings.class_lms,
        )
        restorer = Restorer.merge([legs[-1].processing.restorer for legs in self.routes])
        processing = first.processing.into(table, last.processing.target, restorer)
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
        targets = [corpus.target for legs in self.routes if (corpus := legs[-1].corpus)]
        extra = extra_features(table, Text.concatenate(targets) if targets else None, self.corpus, weights)
        model = initial_model(table, list(lms.values()), weights, extra)
        sure_words = (
            self.corpus.sure_words()
            if "synthetic text" in self.watch.seconds and self.corpus
            else SureWords.of_table(table)
        )
        origins = (
            tuple(corpus for legs in self.routes for corpus in legs[0].corpora_by_side[0]),
            tuple(corpus for legs in self.routes for corpus in legs[-1].corpora_by_side[1]),
        )
        system = PhraseBased(first.source, last.target, processing, model, None, record, reranker, sure_words, origins)
        return system.tuned(dev, request.tuning) if dev else system
