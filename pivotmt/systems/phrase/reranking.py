"""A second pass over the decoder's n-best lists, with neural joint models as further features."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from pivotmt.align.clustering import word_classes
from pivotmt.decode import Decoded, Decoder
from pivotmt.decode.derivations import word_links
from pivotmt.decode.symbol_features import WordMap
from pivotmt.neural.joint import JointModel, frequent_words
from pivotmt.neural.settings import NeuralSettings
from pivotmt.progress import track
from pivotmt.storage import stored
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.tensors.segments import best_in_group, weighted_sums
from pivotmt.tensors.workers import shared_map
from pivotmt.text.vocabulary import Text

HYPOTHESES_AT_ONCE = 3000
RARE_WORD_CLASSES = 100
NEURAL = "Neural0"  # the name of the models' features


@stored("reranker")
@dataclass(frozen=True, eq=False)
class Reranker:
    source: WordMap
    target: WordMap
    models: tuple[JointModel, ...]
    weights: tuple[float, ...]  # for the decoder's features and then the models; none until it is tuned

    @staticmethod
    def train(corpus: AlignedCorpus, settings: NeuralSettings) -> "Reranker":
        texts = corpus.source, corpus.target
        source, target = (frequent_words(text, word_classes(text, RARE_WORD_CLASSES)) for text in texts)
        sizes = int(source.symbols.max()) + 1, int(target.symbols.max()) + 1
        linked = source.of_text(corpus.source), target.of_text(corpus.target), corpus.links

        def work(number: int) -> JointModel:
            return JointModel.train(*linked, sizes, settings.models[number], settings, seed=number)

        models = shared_map(work, range(len(settings.models)), corpus.links.device)
        return Reranker(source, target, tuple(track(models, "neural models", len(settings.models))), ())

    def decode(self, decoder: Decoder, source: Text, weights: Sequence[float], n: int) -> Decoded:
        """The best `n` under these weights, with their phrases, and with one more feature for each model."""
        sources = self.source.of_text(source)

        def refine(found: Decoded) -> Decoded:
            assert found.phrases is not None and found.features is not None
            targets = self.target.of_text(decoder.as_text(found.words))
            scores = [found.scores.new_zeros(0, len(self.models))]
            for start in range(0, len(targets), HYPOTHESES_AT_ONCE):
                stop = start + HYPOTHESES_AT_ONCE
                links = word_links(found.phrases.slice(start, stop), decoder.model.table)
                linked = sources.select(found.sentence[start:stop]), targets.slice(start, stop), links
                scores.append(torch.stack([model.score(*linked) for model in self.models], dim=1))
            features = torch.cat([found.features, torch.cat(scores) * (targets.lengths > 0).unsqueeze(1)], dim=1)
            return best_by(dataclasses.replace(found, features=features), weights, n)

        return decoder.decode(nbest=max(n, decoder.beam.rerank), phrases=True, features=True, refine=refine)


def best_by(found: Decoded, weights: Sequence[float], n: int) -> Decoded:
    assert found.features is not None
    scores = weighted_sums(found.features, weights)
    return dataclasses.replace(found, scores=scores).select(best_in_group(scores, found.sentence, 0, n)[0])
