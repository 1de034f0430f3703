import random

import pytest

from pivotmt.text.long_sentences import split_long
from pivotmt.text.vocabulary import Text


@pytest.mark.parametrize(
    ("sentence", "pieces"),
    [
        *((f"one two {end} c , d e f", [f"one two {end}", "c , d e f"]) for end in ".!।॥。؟።"),
        ("( one two . ) c , d", ["( one two . )", "c , d"]),
        ("a b , c d e f g", ["a b ,", "c d e f g"]),
        ("yes . mr . x y z", ["yes .", "mr . x y z"]),
        ("a b c d e l' f", ["a b c d e", "l' f"]),
        ("a b c d e f g h i j k l m", ["a b c d e f", "g h i j k l", "m"]),
        ("a . b . c .", ["a . b . c ."]),
    ],
)
def test_cuts_prefer_punctuation(sentence, pieces, device):
    text, boundaries = split_long(Text.from_tokens([[], sentence.split(), []], device), 6)
    assert [" ".join(tokens) for tokens in text.tokens()] == ["", *pieces, ""]
    assert boundaries.tolist() == [0, 1, 1 + len(pieces), 2 + len(pieces)]


@pytest.mark.parametrize("longest", [1, 2, 7])
def test_pieces_are_short_and_join_again(longest, device):
    generator = random.Random(longest)
    sentences = [generator.choices(["word", "a", ".", ",", ")", "("], k=generator.randrange(30)) for _ in range(100)]
    text = Text.from_tokens(sentences, device)
    pieces, boundaries = split_long(text, longest)
    assert max(map(len, pieces.tokens())) == longest
    assert pieces.tokens().count([]) == sentences.count([])
    assert pieces.sentences.join(boundaries).tolist() == text.sentences.tolist()
