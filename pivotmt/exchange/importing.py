"""A Moses system as a pivotmt model."""

import dataclasses
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.decode.features import Feature
from pivotmt.decode.log_linear import TABLE
from pivotmt.decode.options import with_best_pairs_first
from pivotmt.errors import InputError
from pivotmt.exchange.blueprint import Blueprint
from pivotmt.exchange.conventions import infer_processing
from pivotmt.exchange.ini import Ini
from pivotmt.lm import read_arpa
from pivotmt.phrases import PhraseTable
from pivotmt.phrases.compact import compacted
from pivotmt.phrases.moses import read_moses_table
from pivotmt.phrases.sure_words import SureWords
from pivotmt.settings import build
from pivotmt.settings.beam import Beam
from pivotmt.settings.uses import config_for
from pivotmt.systems.phrase.moses_text import MosesVocabulary
from pivotmt.systems.phrase.pair import ORIGIN, PhraseBased
from pivotmt.systems.phrase.settings import ModelSettings
from pivotmt.tensors.workers import named_device
from pivotmt.text.files import expanded, read_parallel
from pivotmt.text.tokenizer import TokenizerSettings
from pivotmt.translator.contract import as_lines

logger = logging.getLogger(__name__)


def import_moses(
    ini_path: str | os.PathLike[str],
    source: str | None = None,
    target: str | None = None,
    *,
    target_text: str | os.PathLike[str] | Sequence[str] | None = None,
    encoding: str = "utf-8",
    device: str | torch.device = "auto",
    settings: Mapping[str, Any] | None = None,
) -> PhraseBased:
    """The system that a moses.ini describes, with the same feature values and weights.

    `target_text`, a file or its lines, is raw text from which the output learns its case and spacing.
    """
    config = config_for("import", settings)
    place = named_device(device, config)
    tokenizer_settings = build(TokenizerSettings, config["tokenizer"], "tokenizer")
    limit = build(ModelSettings, config["model"], "model").distortion_limit
    given = expanded(ini_path)
    ini = Ini.read(given / "moses.ini" if given.is_dir() else given)
    blueprint = Blueprint.of(ini, limit if "model.distortion_limit" in (settings or {}) else None)
    target_lines = _target_lines(target_text, encoding)

    table = _read_table(ini, blueprint, place)
    features: dict[str, Feature] = {}
    for name, path in blueprint.lm_paths.items():
        lm = read_arpa(path, place, moses=True)
        lm = dataclasses.replace(lm, vocabulary=MosesVocabulary(lm.vocabulary.words))
        features[name] = LanguageModelFeature.over_words(lm, table.target_vocabulary)
    model = LogLinearModel.from_named_weights(table, features, dict(blueprint.weights), blueprint.distortion_limit)
    model = with_best_pairs_first(model)
    processing = infer_processing(table, target_lines, tokenizer_settings)
    model = dataclasses.replace(model, table=compacted(model.table))
    own_source, own_target = ini.languages or ("source", "target")
    languages, sure_words = (source or own_source, target or own_target), SureWords.of_table(model.table)
    return PhraseBased(*languages, processing, model, None, {ORIGIN: "Moses"}, sure_words=sure_words)


def _target_lines(text: str | os.PathLike[str] | Sequence[str] | None, encoding: str) -> list[str]:
    if text is None:
        return []
    is_path = isinstance(text, str | os.PathLike)
    lines = read_parallel(str(text), encoding=encoding)[0] if is_path else as_lines(text)  # type: ignore[arg-type]
    if not any(map(str.strip, lines)):
        raise InputError("the target text holds only blank lines; give raw text in the target language")
    return lines


def _read_table(ini: Ini, blueprint: Blueprint, device: torch.device) -> PhraseTable:
    longest = ini.integer("max-phrase-length")
    table = read_moses_table(blueprint.table_path, blueprint.reordering_path, blueprint.layout, device)
    line, path = blueprint.table.line, blueprint.table_path
    if len(table.score_names) != len(blueprint.weights[TABLE]):
        raise line.error(f"{path} has {len(table.score_names)} scores a line; correct num-features= and the weights")
    if longest is not None and longest < table.sources.longest:
        raise ini.lines("max-phrase-length")[0].error(
            f"pivotmt would also use the table's phrases of {table.sources.longest} words; remove them or this limit"
        )
    vocabularies = table.source_vocabulary.words, table.target_vocabulary.words
    if any(2 * sum("|" in word[1:-1] for word in words) > len(words) for words in vocabularies):
        raise line.error(f"the words in {path} have factors, as in house|NN; import a system on words alone")
    ours = str(Beam.of("best").table_limit)
    if (theirs := blueprint.table.arguments.get("table-limit", ours)) != ours:
        logger.warning(
            "table-limit=%s is not kept: here it belongs to the search, --set decoder.table_limit=N (best has %s)",
            theirs,
            ours,
        )
    source_vocabulary, target_vocabulary = map(MosesVocabulary, vocabularies)
    return dataclasses.replace(table, source_vocabulary=source_vocabulary, target_vocabulary=target_vocabulary)
