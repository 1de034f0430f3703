"""A pivotmt model as one Moses system, or as one for each of its legs."""

import dataclasses
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

import torch

from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.decode.log_linear import MARKED_WORDS, REORDERING, TABLE
from pivotmt.errors import InputError
from pivotmt.exchange.blueprint import LM_KIND, PLAIN_KINDS, REORDERING_KIND, TABLE_KIND
from pivotmt.exchange.destination import INI, PHRASE_TABLE, REORDERING_TABLE, replacing, with_checksum
from pivotmt.exchange.ini import SIGNATURE
from pivotmt.lm import LanguageModel, write_arpa
from pivotmt.phrases.moses import write_moses_table
from pivotmt.settings.beam import Beam
from pivotmt.systems.phrase.pair import PhraseBased, pair_of
from pivotmt.tensors.segments import take
from pivotmt.text.files import expanded, write_lines
from pivotmt.translator.contract import Capability, Translator

logger = logging.getLogger(__name__)


def export_moses(model: Translator, folder: str | os.PathLike[str]) -> list[str]:
    """Write moses.ini, its tables and its ARPA files. Returns, and logs, what Moses cannot run."""
    folder = expanded(folder)
    for leg in model.leaves:
        if not leg.can(Capability.TABLE):
            or_teach = ", or join its path with the strategy synthetic" * (leg.kind == "neural" and bool(model.parts))
            raise InputError(
                f"{leg.source}-{leg.target} is a {leg.kind} model, which cannot be exported to Moses",
                f"train a plain phrase-based pair in its place{or_teach}",
            )
    legs = _subfolders(model)
    losses = [loss for leg in legs.values() for loss in _losses(leg)]
    if model.parts:
        losses.append(f"Moses cannot run the strategy {model.kind}, so each leg stands alone: {', '.join(legs)}")
    with replacing(folder) as draft:
        for loss in losses:
            logger.warning("%s", loss)
        for name, leg in legs.items():
            _write_leg(leg, draft / name, folder.absolute() / name)
    return losses


def _subfolders(model: Translator) -> dict[str, PhraseBased]:
    if not model.parts:
        return {"": pair_of(model)}
    legs: dict[str, PhraseBased] = {}
    for leg in map(pair_of, model.leaves):
        if not any(_same(leg.model, other.model) for other in legs.values()):
            name = re.sub(r"[^\w-]", "_", f"{leg.source}-{leg.target}")
            legs[f"{name}.{len(legs) + 1}" if name in legs else name] = leg
    return legs


def _same(first: LogLinearModel, second: LogLinearModel) -> bool:
    """Whether two models are one leg. Paths may share a leg, and loading shares only its parts."""
    return first.table is second.table and first.weights == second.weights and _word_lms(first) == _word_lms(second)


def _word_lms(model: LogLinearModel) -> dict[str, LanguageModel]:
    """The features with state that Moses can run. KenLM reads no unigram model."""
    return {
        name: feature.lm
        for name, feature in zip(model.feature_names, model.features, strict=True)
        if type(feature) is LanguageModelFeature
        and feature.lm.order > 1
        and torch.equal(feature.symbols, feature.over_words(feature.lm, model.table.target_vocabulary).symbols)
    }


def _losses(leg: PhraseBased) -> Iterator[str]:
    pair, kept = f"{leg.source}-{leg.target}", _word_lms(leg.model)
    for name in leg.model.feature_names:
        if name not in kept:
            yield f"{pair}: Moses cannot run the feature {name}, so it is left out; tune the weights again"
    if leg.overlay:
        yield f"{pair}: the {len(leg.overlay.sources):,} pairs that it learned after training are left out"
    if leg.reranker:
        yield f"{pair}: Moses cannot run the neural models that rescore its n-best lists"
    if leg.model.templates:
        yield f"{pair}: Moses cannot run alignment templates, so it gets the phrase table; tune the weights again"
    if leg.processing.source.subwords or leg.processing.target.subwords:
        yield f"{pair}: Moses cannot run the model's SentencePiece segmentation, so it will read and write pieces"


def _marks_as_score(model: LogLinearModel) -> LogLinearModel:
    """The same model, with the weighted counts of its marked words as one more score of the table."""
    if not model.marked_words:
        return model
    table, weights = model.table, model.named(model.weights)
    marks = table.scores[:0].new_zeros(len(table.target_vocabulary))
    marks[table.offsets[:0].new_tensor(model.marked_words)] = marks.new_tensor(weights[MARKED_WORDS])
    scores = torch.cat([table.scores[:], take(marks, table.targets[:]).sum(1, keepdim=True)], dim=1)
    table = dataclasses.replace(table, scores=scores, score_names=(*table.score_names, "marked_words"))
    plain, weights[TABLE] = dataclasses.replace(model, table=table, marked_words=()), [*weights[TABLE], 1.0]
    return plain.with_weights([weight for name in plain.columns for weight in weights[name]])


def _write_leg(leg: PhraseBased, draft: Path, home: Path) -> None:
    draft.mkdir(exist_ok=True)
    leg = dataclasses.replace(leg, model=_marks_as_score(leg.model))
    if re.search(r"[\s#]", str(home)):
        logger.warning("moses.ini cannot hold a path with a space or #, so run Moses from inside %s", home)
        home = Path()
    if leg.processing.guesses:
        logger.info("%s-%s: Moses will copy the unknown words that the model guesses", leg.source, leg.target)
    write_moses_table(leg.model.table, draft / PHRASE_TABLE, draft / REORDERING_TABLE)
    features = {name: kind for kind, name in PLAIN_KINDS.items()}
    factors, table = "input-factor=0 output-factor=0", leg.model.table
    features[TABLE] = (
        f"{TABLE_KIND} name={TABLE} num-features={len(table.score_names)} path={home / PHRASE_TABLE} {factors} "
        f"table-limit={Beam.of('best').table_limit}"
    )
    if layout := table.layout:
        features[REORDERING] = (
            f"{REORDERING_KIND} name={REORDERING} num-features={len(layout.names)} "
            f"type=wbe-{layout.orientations}-{layout.direction}-fe-allff {factors} path={home / REORDERING_TABLE}"
        )
    for number, (name, lm) in enumerate(_word_lms(leg.model).items()):
        write_arpa(lm, draft / f"lm{number}.arpa", moses=True)
        features[name] = f"{LM_KIND} name={name} factor=0 path={home / f'lm{number}.arpa'} order={lm.order}"
    write_lines(draft / INI, with_checksum(_ini_lines(leg, features)))


def _ini_lines(leg: PhraseBased, features: dict[str, str]) -> Iterator[str]:
    weights = {name: values for name, values in leg.model.named(leg.model.weights).items() if name in features}
    sections = {
        "input-factors": ["0"],
        "mapping": ["0 T 0"],
        "distortion-limit": [str(leg.model.distortion_limit)],
        "search-algorithm": ["1"],  # cube pruning
        "feature": [features[name] for name in weights],
        "weight": [f"{name}= {' '.join(map(str, values))}" for name, values in weights.items()],
    }
    yield f"{SIGNATURE}{leg.source} {leg.target}"
    for name, lines in sections.items():
        yield from ["", f"[{name}]", *lines]
