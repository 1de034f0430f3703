"""What a moses.ini describes, checked before any table is read. Whatever would change the model is refused."""

import re
from dataclasses import dataclass
from pathlib import Path

from pivotmt.decode.log_linear import DISTORTION, PHRASES, REORDERING, TABLE, UNKNOWN_WORDS, WORDS
from pivotmt.errors import InputError
from pivotmt.exchange.ini import FeatureLine, Ini
from pivotmt.lm.arpa_text import binary_kind
from pivotmt.phrases import ReorderingLayout
from pivotmt.phrases.reordering import REORDERING_MODELS
from pivotmt.settings.beam import LARGEST_DISTORTION_LIMIT

TABLE_KIND, REORDERING_KIND, LM_KIND = "PhraseDictionaryMemory", "LexicalReordering", "KENLM"
PLAIN_KINDS = {
    "UnknownWordPenalty": UNKNOWN_WORDS,
    "WordPenalty": WORDS,
    "PhrasePenalty": PHRASES,
    "Distortion": DISTORTION,
}
_OUR_NAMES = PLAIN_KINDS | {TABLE_KIND: TABLE, REORDERING_KIND: REORDERING}
_BINARY_TABLES = ("ProbingPT", "PhraseDictionaryCompact", "PhraseDictionaryBinary", "PhraseDictionaryOnDisk")
_FACTORS = ("input-factor", "output-factor", "factor")
_ARGUMENTS = {
    TABLE_KIND: ("path", "table-limit", "cache-size"),
    REORDERING_KIND: ("path", "type"),
    LM_KIND: ("path", "order", "lazyken", "load"),
}

_READ_SECTIONS = ("feature", "weight", "distortion-limit", "max-phrase-length")
# These say how wide Moses searches, what it prints and how it runs; none changes a translation's score.
_IGNORED_SECTIONS = """
    stack stack-diversity beam-threshold early-discarding-threshold translation-option-threshold
    max-trans-opt-per-coverage max-partial-trans-opt cube-pruning-pop-limit cube-pruning-diversity
    cube-pruning-lazy-scoring threads cpu-affinity-offset cpu-affinity-increment verbose v input-file n-best-list
    n-best-factor output-hypo-score report-segmentation report-segmentation-enriched translation-details
    print-alignment-info print-alignment-info-in-n-best use-persistent-cache persistent-cache-size xml-input
    minphr-memory minlexr-memory server server-port server-log
"""
_OFF = ("0", "false", "no", "n")
_ALLOWED_VALUES = {
    "input-factors": ("0",),
    "output-factors": ("0",),
    "mapping": ("0 T 0", "T 0"),
    "search-algorithm": ("0", "1"),  # the others are for hierarchical and syntactic models
    "inputtype": ("0",),
    **dict.fromkeys(["drop-unknown", "mark-unknown", "monotone-at-punctuation", "early-distortion-cost"], _OFF),
}


@dataclass(frozen=True)
class Blueprint:
    table: FeatureLine
    table_path: Path
    reordering_path: Path | None
    layout: ReorderingLayout | None
    lm_paths: dict[str, Path]  # by our feature names, as `weights` is
    weights: dict[str, list[float]]
    distortion_limit: int

    @staticmethod
    def of(ini: Ini, distortion_limit: int | None) -> "Blueprint":
        """The checked blueprint of a file. A given `distortion_limit` replaces the file's."""
        _check_sections(ini)
        features = _by_our_names(ini)
        reordering = features.get(REORDERING)
        layout = _layout(reordering) if reordering else None
        sizes = {TABLE: _table_size(features[TABLE]), REORDERING: len(layout.names) if layout else 0}
        weights = _weights(ini, features, sizes)
        limit = _distortion_limit(ini) if distortion_limit is None else distortion_limit
        lm_paths = {name: _arpa_path(feature) for name, feature in features.items() if feature.kind == LM_KIND}
        table = features[TABLE]
        return Blueprint(
            table, table.path(), reordering.path() if reordering else None, layout, lm_paths, weights, limit
        )


def _is_among(text: str, values: tuple[str, ...]) -> bool:
    """Whether a switch has one of these values, in any case, as Moses reads it."""
    return " ".join(text.split()).lower() in map(str.lower, values)


def _check_sections(ini: Ini) -> None:
    for name, section in ini.sections.items():
        if name in ("ttable-file", "lmodel-file"):
            raise section.header.error("this is Moses' old format; convert it with convert-moses-ini-to-v2.perl")
    for name, section in ini.sections.items():
        if name in _ALLOWED_VALUES:
            for place, line in enumerate(section.lines):
                if place or not _is_among(line.text, _ALLOWED_VALUES[name]):
                    raise line.error(
                        f"pivotmt cannot run [{name}] {line.text}: it takes phrase-based systems with one table and "
                        f"no factors, so this section may hold only {' or '.join(_ALLOWED_VALUES[name])}"
                    )
        elif name not in (*_READ_SECTIONS, *_IGNORED_SECTIONS.split()):
            raise section.header.error(f"pivotmt cannot run [{name}]; remove the section to import the rest")


def _by_our_names(ini: Ini) -> dict[str, FeatureLine]:
    features: dict[str, FeatureLine] = {}
    for feature in ini.features():
        _check_feature(feature)
        name = _OUR_NAMES.get(feature.kind) or f"LM{sum(other.kind == LM_KIND for other in features.values())}"
        if name in features:
            raise feature.line.error(f"pivotmt runs one {feature.kind}, and this is a second; merge or remove it")
        features[name] = feature
    if TABLE not in features:
        raise InputError(f"{ini.path} has no {TABLE_KIND} under [feature]; if the file was cut short, copy it again")
    return features


def _check_feature(feature: FeatureLine) -> None:
    if feature.kind in _BINARY_TABLES or "property-index" in feature.arguments:
        raise feature.binary_error()
    if feature.kind not in (*_OUR_NAMES, LM_KIND):
        remedy = "remove it and its weights to import the rest, then tune again"
        if feature.kind in ("SRILM", "IRSTLM", "LanguageModel"):
            remedy = f"if its file is in ARPA format, call it {LM_KIND}"
        raise feature.line.error(f"pivotmt cannot run the feature {feature.kind}; {remedy}")
    for key, value in feature.arguments.items():
        if key in _FACTORS and value != "0":
            raise feature.line.error(f"pivotmt cannot run factors ({key}={value}); import a system on words alone")
        if key not in (*_FACTORS, "num-features", "tuneable", *_ARGUMENTS.get(feature.kind, ())):
            raise feature.line.error(f"pivotmt cannot run {feature.kind} with {key}=; remove it to import the rest")


def _table_size(table: FeatureLine) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,2}", size := table.required("num-features")):
        raise table.line.error(
            f"num-features={size} is not a whole number from 1 to 999; give the number of scores in the table"
        )
    return int(size)


def _layout(feature: FeatureLine) -> ReorderingLayout:
    """The layout that a reordering type names. Moses takes its parts in any order, and has defaults for some."""
    given = feature.required("type")
    parts = set(given.replace("unidirectional", "backward").split("-")) - {"wbe", "phrase", "allff"}
    for name, model in REORDERING_MODELS.items():
        if parts <= set(name.split("-")) <= parts | {"backward", "fe"}:
            return model.layout
    raise feature.line.error(
        f"pivotmt cannot run the reordering type {given}; it runs msd and monotonicity models that are not hier or "
        "collapseff, so train one of those, or remove the feature and its weights"
    )


def _weights(ini: Ini, features: dict[str, FeatureLine], sizes: dict[str, int]) -> dict[str, list[float]]:
    """Each feature's weights: 0 for one that the file lacks, and as in Moses 1 for one that is never tuned."""
    listed = ini.weights()
    weights = {name: [float(name == UNKNOWN_WORDS)] for name in PLAIN_KINDS.values()}
    for name, feature in features.items():
        size = sizes.get(name, 1)
        if (declared := feature.arguments.get("num-features", str(size))) != str(size):
            raise feature.line.error(f"{feature.name} has {size} scores, not num-features={declared}; correct it")
        if feature.name in listed:
            line, weights[name] = listed.pop(feature.name)
            if len(weights[name]) != size:
                raise line.error(f"{feature.name} needs {size} weights, not {len(weights[name])}; correct the line")
        elif name == UNKNOWN_WORDS or _is_among(feature.arguments.get("tuneable", ""), _OFF):
            weights[name] = [1.0] * size
        else:
            raise feature.line.error(f"{feature.name} has no weights; add '{feature.name}= ...' under [weight]")
    for name, (line, _) in listed.items():
        raise line.error(f"there is no feature called {name}; remove the line, or add the feature")
    return weights


def _distortion_limit(ini: Ini) -> int:
    limit = ini.integer("distortion-limit")
    remedy = f"pivotmt allows 0 to {LARGEST_DISTORTION_LIMIT}, so choose one with --set model.distortion_limit=N"
    if limit is None:
        raise InputError(f"{ini.path} has no [distortion-limit], so Moses would reorder without limit; {remedy}")
    if not 0 <= limit <= LARGEST_DISTORTION_LIMIT:
        raise ini.lines("distortion-limit")[0].error(f"the distortion limit is {limit}; {remedy}")
    return limit


def _arpa_path(feature: FeatureLine) -> Path:
    path = feature.path()
    if kind := binary_kind(path):
        raise feature.line.error(f"{path} is a binary {kind} file; point path= to the ARPA file it was built from")
    return path
