"""Cutting a leg's corpus again, since legs trained apart may cut one language into different tokens."""

import dataclasses
import logging

from pivotmt.corpus.holding_out import Corpus
from pivotmt.strategies.joining.raw_text import written
from pivotmt.strategies.request import Request, cutting
from pivotmt.systems.phrase.pair import pair_of
from pivotmt.systems.phrase.training import initial_model, train_pair
from pivotmt.text.restorer import Restorer
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.translator.contract import Capability, Translator

logger = logging.getLogger(__name__)


def with_common_tokens(request: Request) -> Request:
    """The request with each language cut as its first leg cuts it, unless that one only splits at white space."""
    common: dict[str, Tokenizer] = {}
    for leg in (leg for legs in request.routes for leg in legs if leg.can(Capability.TABLE)):
        for language, own in (leg.source, leg.reads.tokenizer), (leg.target, leg.writes.tokenizer):
            if language not in common or (common[language].pretokenized and not own.pretokenized):
                common[language] = own
    paths = [[_recut(leg, common, request) for leg in legs] for legs in request.paths]
    return dataclasses.replace(request, paths=paths, direct=request.direct and _recut(request.direct, common, request))


def _recut(leg: Translator, common: dict[str, Tokenizer], request: Request) -> Translator:
    if not leg.can(Capability.CORPUS):
        return leg
    leg = pair_of(leg)
    assert leg.corpus
    source, target = common[leg.source], common[leg.target]
    same_target = cutting(target) == cutting(leg.processing.target)
    if same_target and cutting(source) == cutting(leg.processing.source):
        return leg
    name, settings = f"{leg.source}-{leg.target}", request.training
    logger.info("%s cuts text differently from the other legs, so it is trained again on their tokens", name)
    corpus = Corpus(name, written(leg.corpus.source), written(leg.corpus.target))
    settings = dataclasses.replace(settings, neural=dataclasses.replace(settings.neural, models=()))
    new = train_pair(leg.source, leg.target, [corpus], settings, leg.device, tokenizers=(source, target))
    assert new.corpus
    # The corpus has lost its case, and lacks any further text that the LMs saw.
    restorer = leg.processing.restorer if same_target else Restorer(None)
    return dataclasses.replace(
        new,
        processing=dataclasses.replace(new.processing, restorer=restorer),
        model=initial_model(new.model.table, (leg if same_target else new).language_models, settings.model),
        corpus=dataclasses.replace(new.corpus, dev=leg.corpus.dev),
    )
