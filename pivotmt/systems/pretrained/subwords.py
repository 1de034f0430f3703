"""Text cut into a pretrained model's subwords, and joined again, with the characters that each subword stands for."""

import codecs
import itertools
import re
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from pivotmt.translator.links import Range

UNWRITTEN = "\ufffd"  # stands in an output for what the vocabulary lacks
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")  # how some vocabularies spell a rare character


class Pieces(NamedTuple):
    """A text's own subwords: no prompt, language code or end mark."""

    tokens: list[str]
    places: list[Range]  # in the text as given, without the space before a word
    unknown: list[bool]  # outside the vocabulary


def _without_space(text: str, start: int, end: int) -> Range:
    return end - len(text[start:end].lstrip()), end


class Splitter:
    """A SentencePiece model, or the tokenizer.json that transformers saves in its place."""

    def __init__(self, content: bytes, known: Container[str]) -> None:
        self.known, self.is_json = known, content.startswith(b"{")
        if self.is_json:
            import tokenizers

            self.model: Any = tokenizers.Tokenizer.from_buffer(content)
            self.model.no_truncation()
            self.model.no_padding()
        else:
            import sentencepiece

            self.model = sentencepiece.SentencePieceProcessor(model_proto=content)

    def __call__(self, text: str) -> Pieces:
        text = text.encode(errors="replace").decode()  # half a surrogate pair would stop either library
        if self.is_json:
            encoding = self.model.encode(text, add_special_tokens=False)
            tokens, places = encoding.tokens, encoding.offsets
            # Here a space that is a subword by itself claims the next letter too.
            places = [
                (start, start if token == "▁" else end) for token, (start, end) in zip(tokens, places, strict=True)
            ]
        else:
            mapping = self.model.encode(text, out_type="offset_mapping")
            tokens, places = mapping["pieces"], mapping["offsets"]
        places = [_without_space(text, *place) for place in places]
        return Pieces(tokens, places, [token not in self.known for token in tokens])


def joined(tokens: Sequence[str]) -> tuple[str, list[Range]]:
    """The text that subwords spell, and the place of each in it."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
    text, ends = "", [0]
    for token in tokens:
        byte = _BYTE.fullmatch(token)
        part = decoder.decode(bytes.fromhex(byte[1]) if byte else token.replace("▁", " ").encode())
        part = re.sub(r"\s", " ", part)  # one line in, one line out
        text += part if text[-1:].strip() else part.lstrip()
        ends.append(len(text))
    text = text.rstrip()
    ends = [min(end, len(text)) for end in ends]
    return text, [_without_space(text, start, end) for start, end in itertools.pairwise(ends)]
