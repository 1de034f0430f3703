import random
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from pivotmt.metrics import line_statistics

# What sacreBLEU's tokenisers treat specially, and enough repetition for n-grams to match and to be clipped.
BITS = [*"aab  .,-15'Σİ猫。\n\t\xa0\x1c\0\ud800😀", "e\u0301", "&amp;", "&quot;", "&lt;", "<skipped>", " a b a "]
LINES = st.lists(st.sampled_from(BITS), max_size=14).map("".join) | st.text(max_size=6)


@st.composite
def sides(draw):
    count = draw(st.integers(1, 4))
    some = st.lists(st.lists(LINES, min_size=count, max_size=count), min_size=1, max_size=3)
    return draw(some), draw(some)


def check(metric, count, references, systems, block=30):
    with mock.patch.object(line_statistics, "_CHARACTERS_A_BLOCK", block):
        found = count(metric, references, systems).tolist()
    assert found == [metric._extract_corpus_statistics(lines, references) for lines in systems]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(sides(), st.booleans(), st.sampled_from(["13a", "13a", "zh", "char", "intl", "none"]))
def test_bleus_statistics_equal_sacrebleus(texts, lowercase, tokenizer):
    check(BLEU(lowercase, force=True, tokenize=tokenizer), line_statistics.bleu_statistics, *texts)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(sides(), st.booleans())
def test_chrfs_statistics_equal_sacrebleus(texts, lowercase):
    check(CHRF(lowercase=lowercase), line_statistics.chrf_statistics, *texts)


def test_13a_word_by_word_equals_13a_by_line():
    chance, tokenizer = random.Random(0), BLEU().tokenizer
    tokens = line_statistics._word_by_word(tokenizer)
    for _ in range(5000):
        line = "".join(chance.choices(BITS, k=8))
        assert tokens(line) == tokenizer(line).split()


def test_clipping_is_exact_on_a_very_long_line():
    check(CHRF(), line_statistics.chrf_statistics, [["a" * 70_001]], [["a" * 100_000]])
