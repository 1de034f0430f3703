"""The costlier features that `model.class_lms`, `model.bilingual_lms` and `model.templates` ask for."""

import functools

import torch

from pivotmt.align.clustering import word_classes
from pivotmt.decode import LogLinearModel
from pivotmt.decode.features import Feature
from pivotmt.decode.symbol_features import BilingualLMFeature, ClassLMFeature, WordMap
from pivotmt.phrases import PhraseTable
from pivotmt.phrases.templates import Templates
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.systems.phrase.settings import ModelSettings, TrainingSettings
from pivotmt.text.vocabulary import Text


def extra_features(
    table: PhraseTable, target_text: Text | None, corpus: AlignedCorpus | None, settings: ModelSettings
) -> dict[str, Feature]:
    """The features that the settings ask for, as far as the text at hand allows."""

    @functools.cache
    def symbols(text: Text, classes: int) -> WordMap:
        own_ids = torch.arange(len(text.vocabulary), dtype=torch.int32, device=text.device)
        return WordMap(text.vocabulary, word_classes(text, classes) if classes else own_ids)

    if target_text is None:
        return {}
    features: dict[str, ClassLMFeature | BilingualLMFeature] = {}
    for number, classes in enumerate(settings.class_lms):
        features[f"ClassLM{number}"] = ClassLMFeature.train(
            target_text, symbols(target_text, classes), settings.symbol_lm_order
        )
    for number, classes in enumerate(settings.bilingual_lms if corpus else ()):
        assert corpus
        maps = symbols(corpus.source, classes), symbols(target_text, classes)
        features[f"BilingualLM{number}"] = BilingualLMFeature.train(
            corpus.source, corpus.target, corpus.links, *maps, settings.symbol_lm_order
        )
    return {name: feature.over(table.source_vocabulary, table.target_vocabulary) for name, feature in features.items()}


def with_templates(model: LogLinearModel, corpus: AlignedCorpus, settings: TrainingSettings) -> LogLinearModel:
    if settings.model.templates == "none":
        return model
    linked = corpus.source, corpus.target, corpus.links
    templates = Templates.train(model.table, *linked, settings.model.template_classes, settings.phrases)
    return model.with_templates(templates, settings.model.template_weights)
