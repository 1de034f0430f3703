import random
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from pivotmt.metrics import line_statistics
from pivotmt.metrics.scores import Scorer

# What sacreBLEU's tokenisers treat specially, and enough repetition for n-grams to match and to be clipped.
BITS = [*"aab  .,-()15'Σİ猫。\n\t\xa0\x1c\0\ud800😀", "e\u0301", "&amp;", "&quot;", "&lt;", "<skipped>", " a b a "]
LINES = st.lists(st.sampled_from(BITS), max_size=14).map("".join) | st.text(max_size=6)


@st.composite
def sides(draw):
    count = draw(st.integers(1, 4))
    some = st.lists(st.lists(LINES, min_size=count, max_size=count), min_size=1, max_size=3)
    return draw(some), draw(some)


def check(ours, theirs, references, systems):
    with mock.patch.object(line_statistics, "_CHARACTERS_A_BLOCK", 30):
        found = [own.tolist() for own in ours.statistics(*systems)]
    assert found == [theirs._extract_corpus_statistics(lines, references) for lines in systems]
    assert ours(systems[0]) == theirs.corpus_score(systems[0], references).score
    assert ours.signature == str(theirs.get_signature())


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(sides(), st.booleans(), st.sampled_from(["13a", "13a", "zh", "char", "intl", "none"]))
def test_bleus_statistics_equal_sacrebleus(texts, lowercase, tokenizer):
    check(Scorer(texts[0], lowercase, tokenizer).bleu, BLEU(lowercase, force=True, tokenize=tokenizer), *texts)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(sides(), st.booleans())
def test_chrfs_statistics_equal_sacrebleus(texts, lowercase):
    metrics = Scorer(texts[0], lowercase).metrics
    check(metrics["chrf"], CHRF(lowercase=lowercase), *texts)
    check(metrics["chrf++"], CHRF(word_order=2, lowercase=lowercase), *texts)


def test_13a_word_by_word_equals_13a_by_line():
    chance, tokenizer = random.Random(0), BLEU().tokenizer
    tokens = line_statistics._word_by_word(tokenizer)
    for _ in range(5000):
        line = "".join(chance.choices(BITS, k=8))
        assert tokens(line) == tokenizer(line).split()


def test_clipping_is_exact_on_a_very_long_line():
    references = [["a" * 70_001]]
    check(Scorer(references, False).chrf, CHRF(), references, [["a" * 100_000]])
