"""A French that puts adjectives after nouns, and segments written with marks: `fixed` and [paired]."""

import re

import pytest
import torch

import pivotmt
from pivotmt.settings import parse_overrides
from pivotmt.systems.text_only import TextOnly
from pivotmt.translator.segments import Fixed, Paired, Segment
from tests.experiment import toy

SETTINGS = parse_overrides(toy.TRAINING)


def sentences(language, count, seed):
    lines = toy.sentences(language, count, seed)
    swapped = (re.sub(r"(\w+) (\w+)", r"\2 \1", line, count=1).capitalize() for line in lines)
    return list(swapped) if language == "fr" else lines


def train(source, target, device):
    corpus = [sentences(language, 300, source + target) for language in (source, target)]
    return pivotmt.train(source, target, [corpus], tune=False, device=str(device), settings=SETTINGS)


@pytest.fixture(scope="session")
def legs(device):
    return {f"{a}-{b}": train(a, b, device) for a, b in [("fr", "en"), ("en", "de"), ("fr", "es"), ("es", "de")]}


class WordForWord(TextOnly):
    """A leg that knows only strings. A careless one drops whatever is not a word or a stop."""

    def __init__(self, source, target, place="cpu", careless=False):
        self.source, self.target, self.place, self.careless = source, target, place, careless
        self.words = dict(zip(toy.WORDS[source].split(), toy.WORDS[target].split(), strict=True))

    device = property(lambda self: torch.device(self.place))

    def translate_texts(self, texts):
        def word(found):
            new = self.words.get(found[0].lower(), found[0])
            return new.capitalize() if found[0].istitle() else new

        return [re.sub(r"\w+", word, re.sub(r"[{}\d]", "", text) if self.careless else text) for text in texts]


def segment(marked):
    text, fixed, paired, opened = "", [], [], [-1]
    for part in re.split(r"(`[^`]*`|[\[\]])", marked):
        if part == "[":
            paired.append(Paired(len(text), len(text), opened[-1]))
            opened.append(len(paired) - 1)
        elif part == "]":
            number = opened.pop()
            paired[number] = paired[number]._replace(end=len(text))
        else:
            fixed += [Fixed(len(text), len(text) + len(part) - 2)] * part.startswith("`")
            text += part.strip("`")
    return Segment(text, tuple(fixed), tuple(paired))


def shown(translation):
    """The inverse of `segment`. It fails unless the spans nest as they claim to."""
    ticks = [place for span in translation.fixed for place in span[:2]]

    def plain(start, end):
        assert start <= end
        ends = {span.end for span in translation.fixed}
        return "".join(
            "`" * (at in ticks[::2]) + translation.text[at] + "`" * (at + 1 in ends) for at in range(start, end)
        )

    def within(parent, start, end):
        parts = []
        for first, last, number in sorted((*s[:2], n) for n, s in enumerate(translation.paired) if s.parent == parent):
            parts += [plain(start, first), "[", within(number, first, last), "]"]
            start = last
        return "".join(parts) + plain(start, end)

    return within(-1, 0, len(translation.text))
