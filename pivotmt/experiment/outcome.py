"""What one system of an experiment did, and its entry in results.json. docs/using/experiments.md explains the keys."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NotRequired, Self, TypedDict

from pivotmt.experiment.data.texts import Bitext
from pivotmt.metrics.faithfulness import Changed, Original
from pivotmt.metrics.scores import length_ratio
from pivotmt.settings.tuning import METRIC_NAMES
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.translator.results import Translation

SystemKind = Literal["leg", "direct", "cascade", "strategy", "main", "baseline", "ablation", "in-domain"]


class Score(NamedTuple):
    value: float
    interval: Sequence[float]
    p: dict[str, float]  # against each other system on the same test set


class Gain(TypedDict):
    gain: float  # in BLEU
    p: float
    over: NotRequired[str]  # the other system
    role: NotRequired[str]  # why they are compared


class PathsTaken(TypedDict):
    counts: dict[str, int]  # of each path
    by_line: list[int | None]  # a place in `counts`; None if the line came from no single path
    agreement: NotRequired[float | None]  # with the oracle


@dataclass
class Outcome:
    """One system's results. A field that is None does not apply to it."""

    kind: SystemKind
    source: str
    target: str
    reused: bool = False
    stages: dict[str, float] = field(default_factory=dict)  # seconds
    use: str | None = None  # of a direct system, or of in-domain text
    run: str | None = None  # its subfolder in a sweep
    command: str | None = None  # that makes it again
    model: str | None = None  # its folder
    # On the test set
    test: Bitext | None = None
    lines: list[str] = field(default_factory=list)
    pivot_texts: list[tuple[str, ...]] | None = None  # of a cascade's lines; results.json leaves them out
    translation: str | None = None  # the file that holds the lines
    seconds: float = 0.0
    lines_with_unknown_words: int | None = None
    lines_from_memory: int | None = None
    lowercase: bool = True
    scores: dict[str, Score] = field(default_factory=dict)  # by metric: bleu, chrf and chrf++
    length_ratio: float | None = None  # its characters over the references'. This and the next two need references
    untranslated: float | None = None  # the share of the source's words, from 0 to 1
    changed: Changed | None = None  # counts of "numbers", "names" and "placeholders"
    signatures: dict[str, str] | None = None
    gains: list[Gain] | None = None
    words: dict[str, Any] | None = None
    # Of a trained pair
    training_pairs: int | None = None
    pairs_left_out: int | None = None
    phrase_pairs: int | None = None
    # Of a ready leg, and of what is built with one
    ready: str | None = None  # the name or folder that was given
    pretrained: list[dict[str, Any]] | None = None  # each one's name, revision and licence
    # Of joined legs
    path: Sequence[str] | None = None
    legs: list[str] | None = None
    settings: dict[str, Any] | None = None
    choice: dict[str, Any] | None = None  # what `auto` chose, and why
    joint_dev: bool | None = None
    inputs: list[str] | None = None
    choices: PathsTaken | None = None
    fallback: dict[str, float] | None = None
    # Of one pair from several resources
    resources: list[str] | None = None
    weights: dict[str, dict[str, float | None]] | None = None
    spelling_variants: dict[str, str] | None = None
    unknown_rate: float | None = None
    unknown_words: dict[str, int] | None = None
    in_domain_lines: int | None = None
    tuned_on: str | None = None

    @property
    def references(self) -> list[str]:
        return self.test.target.lines if self.test and self.test.target else []

    @property
    def test_set(self) -> str | None:
        return fingerprint(self.test.contents) if self.test else None

    @property
    def bleu(self) -> float:
        return self.scores["bleu"].value

    @property
    def is_unsaved(self) -> bool:
        """Whether it was made only to be scored, in an ablation."""
        return self.kind in ("ablation", "in-domain")

    def add_test(self, test: Bitext, translations: Sequence[Translation], seconds: float, lowercase: bool) -> None:
        self.test, self.seconds, self.lowercase = test, seconds, lowercase
        self.lines = [each.text for each in translations]
        self.pivot_texts = [each.pivot_texts for each in translations] if self.kind == "cascade" else None
        self.lines_with_unknown_words = sum(bool(each.unknown) for each in translations)
        self.lines_from_memory = sum(each.memory for each in translations)
        self.stages = self.stages | {"translating": seconds}
        self.add_checks()

    def add_checks(self) -> None:
        """Fill in the figures that say how its lines fall short."""
        if self.test and self.references:
            self.length_ratio = length_ratio(self.lines, [self.references])
            self.untranslated, self.changed = _original(*map(tuple, self.test.contents)).check(self.lines)

    def entry(self) -> dict[str, Any]:
        """Its part of results.json."""
        entry: dict[str, Any] = {metric + ending: None for metric in METRIC_NAMES for ending in ("", "_ci")}
        entry |= dict.fromkeys(("length_ratio", "untranslated", "changed", "translation"))
        for metric, score in self.scores.items():
            entry |= {metric: score.value, f"{metric}_ci": score.interval, f"{metric}_p": score.p}
        own = vars(self) | {"test_set": self.test_set, "translation_hash": self.test and fingerprint(self.lines)}
        own |= {"test_lines": len(self.lines), "test": None, "lines": None, "pivot_texts": None, "scores": None}
        return entry | {key: value for key, value in own.items() if value is not None}

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any], test: Bitext | None, lines: list[str]) -> Self:
        """The outcome that gave an `entry`, yet to be scored again."""
        own = {each.name: entry[each.name] for each in dataclasses.fields(cls) if each.name in entry}
        return cls(**own, test=test, lines=lines)


Outcomes = Mapping[str, Outcome]


@functools.lru_cache(maxsize=1)  # systems on one test set are mostly tested in a row
def _original(source: tuple[str, ...], references: tuple[str, ...]) -> Original:
    return Original(source, [references])


def of_kind(outcomes: Outcomes, *kinds: SystemKind) -> dict[str, Outcome]:
    return {name: outcome for name, outcome in outcomes.items() if outcome.kind in kinds}


def ranked(outcomes: Outcomes) -> dict[str, Outcome]:
    """The scored systems that go from the source to the target, best first."""
    whole = [(name, outcome) for name, outcome in outcomes.items() if outcome.scores and outcome.kind != "leg"]
    return dict(sorted(whole, key=lambda item: -item[1].bleu))
