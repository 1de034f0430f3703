"""Names that a network has translated or misspelt. There is no corpus to ask, so the network is asked again.

Shown only "Mr Fisher", it thinks a copy about as likely as "Herr Fischer"; for "Mr President" it does not.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pivotmt.systems.pretrained.network import Network, Output
from pivotmt.text.patterns import compiled
from pivotmt.translator.segments import Fixed, Segment

_NAME = r"\p{Lu}\p{Ll}[\p{L}\p{M}]*+"
_CONSONANT = r"[\p{L}&&\p{ASCII}--[aeiouyAEIOUY]]"
SHORT_TITLE = rf"{_CONSONANT}{{2,3}}\.?"
_TITLE = rf"(?=\p{{Lu}})(?:{SHORT_TITLE}|\p{{L}}{{1,4}}\.)"  # Mrs, J. or Prof.
_SURE_TITLE = rf"{SHORT_TITLE}|\p{{Lu}}\."  # unlike Prof., which looks like the end of "It was Tom."
_BEFORE = rf"(?<![\w'’\-])(?:(?P<title>{_TITLE})|(?P<before>{_NAME})|\w++,?) |^"
_CAPITAL = rf"(?<={_BEFORE})(?P<word>{_NAME})(?= (?P<after>{_NAME})|(?![\w\-]))"
_MARGIN = 3.5  # nats by which a copy may trail the best translation
_UNSURE = -1.5  # a network is surer than this of an office, such as Mr President
_BEAM = 4
_MOST_KEPT = 100_000  # answers


class Suspect(NamedTuple):
    """A word with a capital that a draft lacks."""

    word: str
    context: str  # what the network is shown of it
    has_title: bool


class NameGuard:
    def __init__(self, network: Network, languages: tuple[str, str]) -> None:
        self.network, self.languages = network, languages
        self._answers: dict[Suspect, bool] = {}

    def lost(self, sentences: Sequence[Segment], drafts: Sequence[str]) -> list[list[Fixed]]:
        """The names of each sentence that its draft lacks."""
        suspects = [_suspects(sentence, draft) for sentence, draft in zip(sentences, drafts, strict=True)]
        known = self._answers if len(self._answers) < _MOST_KEPT else {}
        new = list(dict.fromkeys(each for own in suspects for each in own.values() if each not in known))
        for beam in (1, _BEAM):
            if asked := [each for each in new if (each.word == each.context) == (beam == 1)]:
                pieces = [self.network.pieces(each.context) for each in asked]
                answers = self.network.generate(pieces, self.languages, n=beam, beam=beam, scores=True)
                known.update(zip(asked, map(_is_name, asked, answers), strict=True))
        self._answers = known
        return [[span for span, each in own.items() if known[each]] for own in suspects]


def copied_names(source: str, draft: str) -> tuple[str, ...]:
    """The words that a draft copies after a title or beside another copy, which a later hop must copy too."""
    return tuple(
        found["word"]
        for found in compiled(_CAPITAL).finditer(source)
        if found["word"] in draft
        and (
            found["title"]
            or f"{found['before']} {found['word']}" in draft
            or f"{found['word']} {found['after']}" in draft
        )
    )


def follows_title(text: str, span: Fixed) -> bool:
    return bool(compiled(rf"(?<=\b(?:{_SURE_TITLE}) )").match(text, span.start))


def _suspects(sentence: Segment, draft: str) -> dict[Fixed, Suspect]:
    suspects, small = {}, draft.lower()
    for found in compiled(_CAPITAL).finditer(sentence.text):
        word, title, before, after = found.group("word", "title", "before", "after")
        is_held = any(span.start <= found.start() < span.end for span in sentence.fixed)
        # A word may go into a compound, but Mr Ford is not in "gefordert".
        is_there = re.search(rf"\b{word.lower()}", small) if title else word.lower() in small
        if is_held or is_there or compiled(_TITLE).fullmatch(word):
            continue
        if title or (before and before in draft):
            is_sure = bool(title and compiled(_SURE_TITLE).fullmatch(title))
            suspects[Fixed(*found.span())] = Suspect(word, f"{title or before} {word}", is_sure)
        elif after and after in draft:
            suspects[Fixed(*found.span())] = Suspect(word, f"{word} {after}", False)
        elif found.start() and not (before or after):
            suspects[Fixed(*found.span())] = Suspect(word, word, False)
    return suspects


def _is_name(suspect: Suspect, outputs: list[Output]) -> bool:
    best = max(output.score for output in outputs)
    if suspect.has_title:
        likely = (output.text for output in outputs if output.score > best - _MARGIN)
        return best < _UNSURE or any(suspect.word in compiled(r"\w+").findall(text) for text in likely)
    return any(output.text == suspect.context and output.score > max(best - _MARGIN / 3, _UNSURE) for output in outputs)
