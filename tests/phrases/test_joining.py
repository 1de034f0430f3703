"""Triangulation and mixing against sums over dictionaries."""

import dataclasses
import itertools
import math
import random
from collections import Counter, defaultdict

import pytest

from pivotmt.phrases import PhraseSettings, build_table
from pivotmt.phrases.mixing import Component, mix
from pivotmt.phrases.triangulation import TriangulationSettings, triangulate
from pivotmt.settings import group_settings
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Text

UNPRUNED = TriangulationSettings(pivots=999, margin=99.0, keep=999, keep_per_count=999)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr("pivotmt.phrases.triangulation.PAIRS_A_SHARD", 7)
    monkeypatch.setattr("pivotmt.phrases.union.PAIRS_A_SHARD", 7)
    monkeypatch.setattr("pivotmt.tensors.workers._LARGEST_SCALE", 2)


def random_table(seed, source_words, target_words, device, **changes):
    rng = random.Random(seed)
    source, target = (
        [rng.choices(words, k=rng.randint(1, 3)) for _ in range(14)] for words in (source_words, target_words)
    )
    links = [
        sorted({(rng.randrange(len(s)), rng.randrange(len(t))) for _ in range(len(s))})
        for s, t in zip(source, target, strict=True)
    ]
    rows = Ragged.from_lists(links, device)
    settings = group_settings(
        PhraseSettings, "phrases", **({"keep": None, "longest": 3, "lexical_fallback": 0} | changes)
    )
    texts = Text.from_tokens(source, device), Text.from_tokens(target, device)
    return build_table(*texts, rows.with_values(rows.values.short()), settings)


def pairs_of(table):
    words = table.source_vocabulary.words[3:]
    phrases = (phrase for length in (1, 2, 3) for phrase in itertools.product(words, repeat=length))
    return {(phrase, tuple(entry["target"])): entry for phrase in phrases for entry in table.entries(list(phrase))}


def routes_of(first, second):
    routes = defaultdict(list)
    for ((source, pivot), one), ((same, target), two) in itertools.product(
        pairs_of(first).items(), pairs_of(second).items()
    ):
        if pivot == same:
            routes[source, target].append((one, two))
    return routes


def product(route, name):
    return route[0]["scores"][name] * route[1]["scores"][name]


@pytest.mark.parametrize("seed", range(4))
def test_triangulation_sums_over_pivots(seed, device):
    first, second = random_table(seed, "abc", "pqr", device), random_table(seed + 9, "srqp", "xy", device)
    routes, joined = routes_of(first, second), pairs_of(triangulate(first, second, UNPRUNED))
    assert joined.keys() == routes.keys()
    for pair, entry in joined.items():
        for name in ("direct_phrase", "inverse_phrase"):
            assert entry["scores"][name] == pytest.approx(sum(product(route, name) for route in routes[pair]), rel=1e-4)
        for name, value in entry["reordering"].items():
            mean = sum(
                product((a, b), "direct_phrase") * (a["reordering"][name] + b["reordering"][name]) / 2
                for a, b in routes[pair]
            )
            assert value == pytest.approx(mean / entry["scores"]["direct_phrase"], rel=1e-4)
        merits = [product(route, "direct_phrase") * product(route, "inverse_phrase") for route in routes[pair]]
        assert sorted(entry["links"]) in [
            sorted({(i, k) for i, j in one["links"] for same, k in two["links"] if j == same})
            for (one, two), merit in zip(routes[pair], merits, strict=True)
            if merit > 0.999 * max(merits)
        ]


def test_lexical_weights_are_estimated_from_the_composed_links(device):
    first, second = random_table(1, "abc", "pqr", device), random_table(2, "pqr", "xyz", device)
    joined, counts = pairs_of(triangulate(first, second, UNPRUNED)), Counter()

    def partners(source, entry, place):
        return [source[i] for i, k in entry["links"] if k == place] or [None]

    for (source, target), entry in joined.items():
        for place, word in enumerate(target):
            for partner in partners(source, entry, place):
                counts[partner, word] += entry["count"]
        for place in set(range(len(source))) - {i for i, _ in entry["links"]}:
            counts[source[place], None] += entry["count"]
    totals = Counter()
    for (partner, _), count in counts.items():
        totals[partner] += count
    for (source, target), entry in joined.items():
        means = [
            [counts[partner, word] / totals[partner] for partner in partners(source, entry, place)]
            for place, word in enumerate(target)
        ]
        expected = math.prod(sum(each) / len(each) for each in means)
        assert entry["scores"]["direct_lexical"] == pytest.approx(expected, rel=1e-3)


def test_triangulation_prunes_and_takes_tables_without_links_or_reordering(device):
    first = random_table(3, "abc", "pqr", device, reordering="none")
    first = dataclasses.replace(first, links=first.links[:] * 0, counts=first.counts[:] * 0)
    second = random_table(4, "pqr", "xyz", device, reordering="none")
    joined = pairs_of(triangulate(first, second, dataclasses.replace(UNPRUNED, keep=2)))
    assert max(Counter(source for source, _ in joined).values()) == 2
    routes = routes_of(first, second)
    for pair, entry in joined.items():
        expected = sum(product(route, "direct_lexical") for route in routes[pair])
        assert (entry["scores"]["direct_lexical"], entry["reordering"]) == (pytest.approx(expected, rel=1e-4), {})


def test_tables_with_no_pivot_in_common_give_an_empty_one(device):
    assert len(triangulate(random_table(0, "ab", "pq", device), random_table(1, "rs", "xy", device), UNPRUNED)) == 0


@pytest.mark.parametrize("good_enough", [None, 0.15])
@pytest.mark.parametrize("seed", range(3))
def test_a_source_phrase_mixes_the_tables_that_know_it(seed, good_enough, device):
    tables = [
        random_table(seed, "abc", "xy", device),
        random_table(seed + 5, "dcb", "zyx", device, reordering="monotonicity-backward-f", longest=2),
    ]
    weights, own = (0.7, 0.2), list(map(pairs_of, tables))
    mixed = pairs_of(mix(list(map(Component, "12", tables, weights)), 999, good_enough))
    settled = {
        source for (source, _), entry in own[0].items() if entry["scores"]["direct_phrase"] >= (good_enough or 9)
    }
    own[1] = {pair: entry for pair, entry in own[1].items() if pair[0] not in settled}
    assert mixed.keys() == own[0].keys() | own[1].keys()
    for pair, entry in mixed.items():
        total = sum(w for w, pairs in zip(weights, own, strict=True) if any(source == pair[0] for source, _ in pairs))
        parts = [
            w / total * pairs[pair]["scores"]["direct_phrase"] if pair in pairs else 0
            for w, pairs in zip(weights, own, strict=True)
        ]
        assert entry["scores"]["direct_phrase"] == pytest.approx(sum(parts), rel=1e-4)
        assert entry["scores"]["share_2"] == pytest.approx(parts[1] / sum(parts), abs=1e-4)
        assert sum(entry["reordering"].values()) == pytest.approx(2, abs=1e-4)


def test_the_counts_of_a_very_large_corpus_do_not_overflow(device):
    table = random_table(0, "abc", "xy", device)
    table = dataclasses.replace(table, counts=table.counts[:] * 0 + 2**28)
    assert mix([Component("1", table, 1), Component("2", table, 1)], 999).counts[:].unique().tolist() == [2**29]
