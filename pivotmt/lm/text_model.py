"""A language model on lists of strings, together with its tokenizer."""

import dataclasses
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.lm.arpa_reader import read_arpa
from pivotmt.lm.arpa_words import unescape_marker
from pivotmt.lm.arpa_writer import write_arpa
from pivotmt.lm.kneser_ney import LMSettings, estimate
from pivotmt.lm.listing import LN_10
from pivotmt.lm.model import LanguageModel
from pivotmt.lm.tokenized_text import encode_tokenized
from pivotmt.settings import build
from pivotmt.settings.uses import config_for, refuse, with_flags
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.workers import choose_device, named_device
from pivotmt.text.apostrophes import Apostrophes
from pivotmt.text.files import expanded, iter_lines
from pivotmt.text.sizes import characters_in
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings

_TOKENIZER_COMMENT = "# pivotmt tokenizer: "


@storage.stored("text-language-model")
@dataclass(frozen=True, eq=False)
class TextLanguageModel:
    tokenizer: Tokenizer
    model: LanguageModel

    @staticmethod
    def train(
        lines: Sequence[str],
        *,
        order: int | None = None,
        tokenized: bool = False,
        device: str | torch.device | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> "TextLanguageModel":
        """Estimate a model from lines. `settings` overrides keys of conf/, as in {"tokenizer.split_hyphens": True}."""
        _check_lines(lines)
        # Pruning and rounding cost a translator nothing, but change perplexity, so here they must be asked for.
        whole = {"lm.prune": (), "lm.prune_from": 0, "lm.quantize": False}
        config = config_for("lm train", whole | with_flags(settings, {"lm.order": order}))
        lm_settings = build(LMSettings, config["lm"], "lm")
        if tokenized:
            refuse(settings or (), ["tokenizer"], "on tokenized text")
            tokenizer = Tokenizer.whitespace()
        else:
            tokenizer = Tokenizer.learn(lines, build(TokenizerSettings, config["tokenizer"], "tokenizer"))
        encode = encode_tokenized if tokenized else tokenizer.encode
        text = encode(lines, named_device(device or "auto", config, characters_in(lines)))
        if not len(text.sentences.values):
            raise InputError("the training text has no words; give one sentence a line")
        return TextLanguageModel(tokenizer, estimate(text, lm_settings))

    @staticmethod
    def load(path: str | Path, *, tokenized: bool = False, device: str | torch.device = "auto") -> "TextLanguageModel":
        """Open a folder or an ARPA file. With `tokenized`, text is split at white space however the model was made."""
        path, device = expanded(path), choose_device(device)
        if path.is_dir():
            loaded = storage.load(path, TextLanguageModel, device)
            return TextLanguageModel(Tokenizer.whitespace(), loaded.model) if tokenized else loaded
        model = read_arpa(path, device)
        # A pipe can be read only once.
        tokenizer = Tokenizer.whitespace() if tokenized or not path.is_file() else _tokenizer_of_arpa(path)
        return TextLanguageModel(tokenizer, model)

    def save(self, folder: str | Path) -> None:
        storage.save(self, folder)

    def save_arpa(self, path: str | Path) -> None:
        """Write an ARPA file. A model of raw text describes its tokenizer in a comment, which other tools skip."""
        fields = None if self.tokenizer.subwords else dataclasses.asdict(self.tokenizer)
        comments = [] if self.tokenizer.pretokenized else [_TOKENIZER_COMMENT + json.dumps(fields)]
        write_arpa(self.model, path, comments=comments)

    def encode(self, lines: Sequence[str]) -> Ragged:
        """The lines in the model's word ids."""
        _check_lines(lines)
        text = self.tokenizer.encode(lines, self.model.device)
        vocabulary = self.model.vocabulary
        # Text that was escaped for another tool's ARPA file has &lt;s&gt; for the word that is <s> here.
        words = (word if word in vocabulary.index else unescape_marker(word) for word in text.vocabulary.words)
        return text.sentences.mapped(vocabulary.ids(words, text.device))

    def score(self, lines: Sequence[str]) -> list[float]:
        """Each line's log10 probability, from sentence start to sentence end."""
        return self.score_ids(self.encode(lines))

    def score_ids(self, sentences: Ragged) -> list[float]:
        return (self.model.score(sentences).double() / LN_10).tolist()

    def perplexity(self, lines: Sequence[str]) -> float:
        """The perplexity for each token, counting unknown words and sentence ends. Blank lines are left out."""
        sentences = self.encode(lines)
        scores = list(itertools.compress(self.score_ids(sentences), sentences.lengths.tolist()))
        if not scores:
            raise InputError("perplexity needs at least one word")
        return perplexity_of(math.fsum(scores), len(sentences.values) + len(scores))


def perplexity_of(log10_probability: float, tokens: int) -> float:
    exponent = -log10_probability / tokens
    return 10**exponent if exponent < 308 else math.inf


def _check_lines(lines: Sequence[str]) -> None:
    if isinstance(lines, str | Path):
        raise InputError("give a list of sentences, not a single string or a path")


def _tokenizer_of_arpa(path: Path) -> Tokenizer:
    comment = next(iter_lines(path), "")
    if not comment.startswith(_TOKENIZER_COMMENT):
        return Tokenizer.whitespace()
    try:
        fields = json.loads(comment.removeprefix(_TOKENIZER_COMMENT))
        if fields is not None:
            return Tokenizer(**fields | {"apostrophes": Apostrophes(**fields["apostrophes"])})
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path}, line 1: this comment is damaged; copy the file again, or give --tokenized") from None
    raise InputError(f"{path} lacks the SentencePiece model that cut its words; use the LM's folder, or --tokenized")
