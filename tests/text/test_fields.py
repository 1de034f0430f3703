import itertools

from pivotmt.text.tables.block_reader import Tokens


def test_spellings_that_differ_in_a_few_digits_have_different_hashes():
    """A sum of weakly mixed words of eight bytes cancels out, and one line then gets another's links or scores."""
    links = [f"{a}-{b} 2-{c} 3-{d} 4-{e}" for a, b, c, d, e in itertools.product(range(7), repeat=5)]
    scores = [f"0.1234{a:02}0.5678{b:02}0.9012{c}" for a, b, c in itertools.product(range(100), range(100), range(3))]
    tokens = Tokens("\n".join([*links, *scores, ""]).encode())
    assert len(set(tokens.hashes(*tokens.extents(tokens.firsts, tokens.counts)).tolist())) == len(links) + len(scores)
