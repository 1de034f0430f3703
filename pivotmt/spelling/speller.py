"""A source word in the target's spelling: a phrase-based system over letters (Durrani et al. 2014)."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from pivotmt.decode import Decoder, LanguageModelFeature, LogLinearModel
from pivotmt.decode.log_linear import DISTORTION, PHRASES, TABLE, UNKNOWN_WORDS, WORDS
from pivotmt.lm import LMSettings, estimate
from pivotmt.phrases import STANDARD_SCORES, PhraseSettings, build_table
from pivotmt.settings import group_settings
from pivotmt.settings.beam import Beam
from pivotmt.spelling.mining import mine
from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take
from pivotmt.text.patterns import is_letters
from pivotmt.text.vocabulary import Text

_SHORTEST_WORD, _LONGEST_WORD = 3, 18  # letters of a word to learn from
_MOST_PAIRS, _FEWEST_PAIRS, _MOST_LM_WORDS = 50_000, 50, 60_000
_EDGE = "#"  # stands before and after a word, so that a rule can hold only there
_LM_ORDER = 5
_WEIGHTS = {TABLE: [0.2, 0.1, 0.2, 0.1], WORDS: [-0.4], PHRASES: [0.0], UNKNOWN_WORDS: [1.0], DISTORTION: [0.0]}
_LM_WEIGHT = 0.4


class Spelling(NamedTuple):
    word: str
    score: float  # in weighted nats
    regularity: float  # the log probability of its letters, each given the one that it stands for


@stored("speller")
@dataclass(frozen=True, eq=False)
class Speller:
    model: LogLinearModel

    @staticmethod
    def learn(translations: Mapping[str, str], target_words: Iterable[str], device: torch.device) -> "Speller | None":
        """A speller from words and their translations, commonest first. None if too few of them are spelt alike."""
        pairs = [pair for pair in translations.items() if pair[0] != pair[1] and all(map(_is_usable, pair))]
        pairs = pairs[:: len(pairs) // _MOST_PAIRS + 1]
        if len(pairs) < _FEWEST_PAIRS:
            return None
        rows, links = mine(*(Text.from_tokens(side, device) for side in zip(*pairs, strict=True)))
        if len(rows) < _FEWEST_PAIRS:
            return None
        source, target = (_letters(side, device) for side in zip(*map(pairs.__getitem__, rows.tolist()), strict=True))
        settings = group_settings(PhraseSettings, "phrases", longest=4, reordering="none", keep=12)
        table = build_table(source, target, _with_edges(links, source, target), settings)
        words = _letters(itertools.islice(filter(is_letters, target_words), _MOST_LM_WORDS), device)
        lm = estimate(words, group_settings(LMSettings, "lm", order=_LM_ORDER))
        feature = LanguageModelFeature.over_words(lm, table.target_vocabulary)
        return Speller(LogLinearModel.from_named_weights(table, {"LM0": feature}, _WEIGHTS | {"LM0": [_LM_WEIGHT]}, 0))

    def spellings(self, words: Sequence[str], n: int) -> list[list[Spelling]]:
        """Up to `n` for each word, best first. A letter that no rule covers stays as it is."""
        decoder = Decoder(self.model, _letters(words, self.model.table.device), _beam())
        found = decoder.decode(nbest=n, features=True)
        assert found.features is not None
        lists: list[list[Spelling]] = [[] for _ in words]
        columns = found.sentence, found.scores, found.features[:, STANDARD_SCORES.index("direct_lexical")]
        rows = zip(decoder.as_text(found.words).tokens(), *(column.tolist() for column in columns), strict=True)
        for letters, number, score, regularity in rows:
            lists[number].append(Spelling("".join(letters).replace(_EDGE, ""), score, regularity))
        return lists


@functools.cache
def _beam() -> Beam:
    return group_settings(Beam, "decoder", edges=12, candidates=12, threshold=6.0, table_scan=6, table_limit=6)


def _is_usable(word: str) -> bool:
    return _SHORTEST_WORD <= len(word) <= _LONGEST_WORD and is_letters(word)


def _letters(words: Iterable[str], device: torch.device) -> Text:
    return Text.from_tokens([_EDGE + word + _EDGE for word in words], device)


def _with_edges(links: Ragged, source: Text, target: Text) -> Ragged:
    ends = torch.stack([source.sentences.lengths, target.sentences.lengths], dim=1).short() - 1  # [N, 2]
    rows = torch.arange(len(links), device=links.device)
    owners, order = torch.sort(torch.cat([rows, links.owners(), rows]), stable=True)
    return Ragged.from_owners(
        take(torch.cat([torch.zeros_like(ends), links.values + 1, ends]), order), owners, len(rows)
    )
