"""SentencePiece, set up to lose nothing and to give the same subwords on every run."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.text.patterns import compiled

_LONGEST_TRAINING_WORD = 256
_CHARACTERS_PER_SUBWORD = 30  # a small text gets few subwords, so that each is seen often enough to be translated


@stored("subwords")
@dataclass(frozen=True, eq=False)
class Subwords:
    model: Tensor  # [bytes] uint8, a serialised SentencePiece model

    @staticmethod
    def learn(words: list[str], most: int) -> "Subwords":
        """Learn up to `most` subwords beyond single characters, from at least one running word."""
        import sentencepiece

        words = [word[:_LONGEST_TRAINING_WORD] for word in words]
        characters = "".join(words)
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(words),
            model_writer=model,
            model_type="bpe",
            vocab_size=len(set(characters)) + 3 + min(most, len(characters) // _CHARACTERS_PER_SUBWORD),
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            num_threads=1,
            minloglevel=2,
        )
        return Subwords(torch.frombuffer(bytearray(model.getvalue()), dtype=torch.uint8))

    @cached_property
    def _processor(self) -> Any:
        import sentencepiece

        return sentencepiece.SentencePieceProcessor(model_proto=self.model.cpu().numpy().tobytes())

    @property
    def vocabulary(self) -> list[str]:
        return self._processor.id_to_piece(list(range(len(self._processor))))

    def split(self, word: str, lowered: str) -> list[str]:
        """A word cut where its lower case is, except before a combining mark or a joiner."""
        bound = compiled(r"[\p{M}\u200c\u200d]").match
        starts, position = [0], 0
        for subword in self._processor.encode(lowered, out_type=str)[:-1]:
            position += len(subword)
            if not bound(word, position):
                starts.append(position)
        return [word[start:stop] for start, stop in zip(starts, [*starts[1:], len(word)], strict=True)]
