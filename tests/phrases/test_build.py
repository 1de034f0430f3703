import itertools
import math
import random
from collections import Counter, defaultdict

import pytest
import torch

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.phrases import STANDARD_SCORES, Lexicon, PhraseSettings, PhraseTable, build_table
from pivotmt.phrases import lexicon as lexicon_module
from pivotmt.phrases.links import unpack_links
from pivotmt.phrases.pair_counts import Smoothing
from pivotmt.phrases.reordering import REORDERING_MODELS
from pivotmt.settings import group_settings
from pivotmt.tensors import shuffle, spill
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Text, Vocabulary


def settings_of(**changes):
    return group_settings(PhraseSettings, "phrases", **changes)


def random_corpus(seed, sentences=40):
    rng = random.Random(seed)
    corpus = []
    for _ in range(sentences):
        length = rng.randint(0, 11)
        source = rng.choices("abcdefgh", weights=[30, 20, 8, 4, 2, 1, 0.3, 0.3], k=length)
        target = rng.choices("uvwxyz", weights=[30, 20, 8, 4, 2, 1], k=max(0, length + rng.randint(-2, 2)))
        chances = {0: 0.55, 1: 0.15}
        cells = itertools.product(range(len(source)), range(len(target)))
        corpus.append((source, target, [(i, j) for i, j in cells if rng.random() < chances.get(abs(i - j), 0.015)]))
    return corpus


def encode(corpus, device):
    texts = []
    for side in (0, 1):
        text = Text.from_tokens([row[side] for row in corpus], device)
        vocabulary = Vocabulary.of(["unused", *reversed(text.vocabulary.words), "spare"])
        texts.append(Text(vocabulary, text.in_vocabulary(vocabulary)))
    return *texts, Ragged.from_lists([row[2] for row in corpus], device, torch.int16)


def all_entries(table):
    phrases = table.sources.words(table.owners().unique())
    sources = Text(table.source_vocabulary, phrases).tokens()
    return {(tuple(source), tuple(entry["target"])): entry for source in sources for entry in table.entries(source)}


def spans(words, longest):
    return [
        range(start, stop)
        for start, stop in itertools.combinations(range(len(words) + 1), 2)
        if stop - start <= longest
    ]


def slow_occurrences(corpus, longest):
    """Pair -> its occurrences, as (inner links, backward orientation, forward orientation)."""
    found = defaultdict(list)
    names = {(True, False): "monotone", (False, True): "swap"}
    for source, target, links in corpus:
        points = {*links, (-1, -1), (len(source), len(target))}
        for f, e in itertools.product(spans(source, longest), spans(target, longest)):
            inner = tuple((i - f.start, j - e.start) for i, j in links if i in f)
            if inner and all((i in f) == (j in e) for i, j in links):
                backward = (f.start - 1, e.start - 1) in points, (f.stop, e.start - 1) in points
                forward = (f.stop, e.stop) in points, (f.start - 1, e.stop) in points
                pair = tuple(source[f.start : f.stop]), tuple(target[e.start : e.stop])
                found[pair].append((inner, *(names.get(corners, "discontinuous") for corners in (backward, forward))))
    return found


def slow_lexicon(corpus):
    """(word, given word) -> probability, with None for no word."""
    counts = Counter()
    for source, target, links in corpus:
        counts.update((source[i], target[j]) for i, j in links)
        counts.update((word, None) for i, word in enumerate(source) if all(i != link[0] for link in links))
        counts.update((None, word) for j, word in enumerate(target) if all(j != link[1] for link in links))
    inverse = {(f, e): n / sum(m for key, m in counts.items() if key[1] == e) for (f, e), n in counts.items()}
    direct = {(e, f): n / sum(m for key, m in counts.items() if key[0] == f) for (f, e), n in counts.items()}
    return inverse, direct


def slow_weight(words, given, links, lexicon):
    partners = [[given[j] for i, j in links if i == place] or [None] for place in range(len(words))]
    rows = zip(words, partners, strict=True)
    return math.prod(sum(lexicon[word, other] for other in others) / len(others) for word, others in rows)


def slow_reordering(occurrences, settings):
    if settings.reordering == "none":
        return {}
    orientations, direction, _ = settings.reordering.split("-")
    kinds = ["monotone", "swap", "discontinuous"] if orientations == "msd" else ["monotone", "other"]
    scores = {}
    for place, side in ((1, "backward"), (2, "forward")):
        if direction in (side, "bidirectional"):
            seen = Counter(row[place] if row[place] in kinds else "other" for row in occurrences)
            total = len(occurrences) + len(kinds) * settings.reordering_smoothing
            scores |= {f"{side}_{kind}": (seen[kind] + settings.reordering_smoothing) / total for kind in kinds}
    return scores


def slow_table(corpus, settings):
    found = slow_occurrences(corpus, settings.longest)
    inverse, direct = slow_lexicon(corpus)
    seen, partners = defaultdict(list), Counter()  # the two sides share no word
    for pair, occurrences in found.items():
        for phrase in pair:
            seen[phrase] += occurrences
            partners[phrase] += 1
    by_count = Counter(map(len, found.values()))
    discounts = kneser_ney_discounts([by_count[count] for count in (1, 2, 3, 4)])
    table = {}
    for (f, e), occurrences in found.items():
        votes = Counter(row[0] for row in occurrences)
        links = min(votes, key=lambda inner: (-votes[inner], sum(1 << 8 * i + j for i, j in inner)))
        discount = discounts[min(len(occurrences), 3) - 1] if settings.smoothing != "none" else 0
        smoothed = len(occurrences) - discount + discount * partners[f] * partners[e] / len(found)
        scores = [
            min(smoothed / len(seen[e]), 1),
            slow_weight(f, e, links, inverse),
            min(smoothed / len(seen[f]), 1),
            slow_weight(e, f, [(j, i) for i, j in links], direct),
        ]
        reordering = slow_reordering(seen[f] if settings.reordering.endswith("-f") else occurrences, settings)
        table[f, e] = {
            "target": list(e),
            "scores": pytest.approx(dict(zip(STANDARD_SCORES, scores, strict=True)), rel=1e-5),
            "reordering": pytest.approx(reordering, rel=1e-5),
            "links": list(links),
            "count": len(occurrences),
        }
    return table


@pytest.fixture
def small_jobs(monkeypatch):
    monkeypatch.setattr(shuffle, "JOB_BYTES", 15_000)
    monkeypatch.setattr(shuffle, "batch_scale", lambda _: 1)
    monkeypatch.setattr(spill, "working_bytes", lambda _: 10_000)
    monkeypatch.setattr(lexicon_module, "_KEYS_BEFORE_MERGING", 0)


@pytest.mark.parametrize(("seed", "reordering"), list(enumerate(["none", *REORDERING_MODELS])))
def test_table_equals_the_slow_reference(device, small_jobs, seed, reordering):
    corpus = random_corpus(seed, 25)
    smoothing = "none" if seed % 4 == 3 else "kneser-ney"
    settings = settings_of(
        longest=7 - seed % 7, smoothing=smoothing, reordering=reordering, keep=None, lexical_fallback=0
    )
    assert all_entries(build_table(*encode(corpus, device), settings)) == slow_table(corpus, settings)


def kneser_ney_discounts(pairs_by_count):
    return Smoothing.of([0, *pairs_by_count], smoothed=True).discounts


def test_discounts():
    assert kneser_ney_discounts([100, 50, 20, 10]) == pytest.approx([0.5, 1.4, 2.0])
    assert kneser_ney_discounts([10000, 100, 2, 1])[:2] == pytest.approx([0.9, 1.9])
    assert kneser_ney_discounts([100, 50, 20, 0]) == (0.5, 1.0, 1.5)
    assert kneser_ney_discounts([9, 0, 0, 0]) == kneser_ney_discounts([9, 1, 50, 1]) == (0.5, 1.0, 1.5)


def test_pruning_keeps_the_best_pairs_and_their_scores(device):
    corpus = encode(random_corpus(1), device)
    whole, pruned = (build_table(*corpus, settings_of(keep=keep)) for keep in (None, 3))
    assert len(whole.entries(["a"])) > 3
    assert pruned.offsets[:].diff().tolist() == whole.offsets[:].diff().clamp(max=3).tolist()
    for words in (["a"], ["b"], ["a", "b"]):
        assert pruned.entries(words) == whole.entries(words)[:3]
    assert pruned.entries(["a"])[0]["target"] == ["u"]


def test_rare_pairs_go_from_a_large_corpus_and_the_rest_keep_their_scores(device, small_jobs):
    corpus = encode(random_corpus(3), device)
    tokens = len(corpus[0].sentences.values)
    whole, pruned = (
        build_table(*corpus, settings_of(keep=None, prune_from=size, prune_count=2, prune_words=4))
        for size in (tokens + 1, tokens)
    )
    everything = all_entries(whole)
    expected = {(f, e): entry for (f, e), entry in everything.items() if entry["count"] > 2 or len(f + e) < 4}
    assert 0 < len(expected) < len(everything)
    assert all_entries(pruned) == expected
    prefixes = {source[:length] for source, _ in expected for length in range(len(source) + 1)}
    assert len(pruned.sources) == len(prefixes)


def test_a_word_without_a_phrase_gets_its_lexical_translations(device):
    corpus = [
        (["pomme", "terre"], ["potato"], [(0, 0), (1, 0)]),
        (["pomme", "terre"], ["potato"], [(0, 0), (1, 0)]),
        (["pomme", "pin", "euh"], ["cone"], [(0, 0), (1, 0)]),
        (["terre"], ["earth"], [(0, 0)]),
    ]
    table = build_table(*encode(corpus, device), settings_of())
    potato, cone = table.entries(["pomme"])
    assert (potato["target"], cone["target"], potato["links"], potato["count"]) == (["potato"], ["cone"], [(0, 0)], 0)
    assert list(potato["scores"].values()) == pytest.approx([1 / 2, 1 / 2, 2 / 3, 2 / 3])
    assert list(potato["reordering"].values()) == pytest.approx([1 / 3] * 6)
    assert [entry["target"] for entry in table.entries(["terre"])] == [["earth"]]
    assert table.entries(["euh"]) == table.entries(["unused"]) == []
    for limit in (0, 1):
        table = build_table(*encode(corpus, device), settings_of(lexical_fallback=limit))
        assert table.entries(["pomme"]) == [potato][:limit]


@pytest.mark.parametrize("corpus", [[], [([], [], [])], [(["a"], [], []), ([], ["u"], [])], [(["a", "b"], ["u"], [])]])
def test_a_corpus_without_pairs_gives_an_empty_table(device, tmp_path, corpus):
    storage.save(build_table(*encode(corpus, device), settings_of()), tmp_path)
    table = storage.load(tmp_path, PhraseTable, device)
    assert (table.scores.shape, table.reordering.shape, table.entries(["a"])) == ((0, 4), (0, 6), [])


def test_threads_and_job_sizes_change_nothing(device, request):
    corpus = encode(random_corpus(5, 200), device)
    first = build_table(*corpus, settings_of(keep=4))
    request.getfixturevalue("small_jobs")
    torch.set_num_threads(3)
    second = build_table(*corpus, settings_of(keep=4))
    assert torch.equal(first.sources.keys[:], second.sources.keys[:])
    for name in ("offsets", "targets", "scores", "reordering", "links", "counts"):
        assert torch.equal(getattr(first, name)[:], getattr(second, name)[:])


def test_lexical_weights_of_any_pairs(device):
    source, target, links = encode(random_corpus(2), device)
    table = build_table(source, target, links, settings_of(longest=7, lexical_fallback=0))
    lexicon = Lexicon.estimate(source.sentences, target.sentences, links)
    targets = Ragged.from_padded(table.targets[:])
    weights = lexicon.weights(table.sources.words(table.owners()), targets, unpack_links(table.links))
    assert torch.equal(weights, table.scores[:, [1, 3]])
    unused = Ragged.from_lists([[3]], device)
    weights = lexicon.weights(unused, unused, Ragged.from_lists([[(0, 0)]], device))
    assert weights.exp().tolist() == [pytest.approx([1e-7, 1e-7], rel=1e-5)]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("longest", 8),
        ("longest", 0),
        ("keep", 0),
        ("prune_words", 2),
        ("reordering", "msd"),
        ("reordering_smoothing", 0),
        ("smoothing", "x"),
    ],
)
def test_bad_settings_are_refused(key, value):
    with pytest.raises(InputError, match=f"phrases.{key} must be"):
        settings_of(**{key: value})


def test_a_word_that_is_never_linked_is_not_dropped_silently(device):
    corpus = [(["bonjour", "."], ["hello", "."], [(1, 1)]), (["oui", "."], ["yes", "."], [(0, 0), (1, 1)])]
    table = build_table(*encode(corpus, device), settings_of())
    assert [entry["target"] for entry in table.entries(["bonjour", "."])] == [["hello", "."]]


def test_a_number_without_a_phrase_gets_no_guess(device):
    corpus = [(["40", "sacs", "٤٠"], ["ephah"], [(0, 0), (1, 0), (2, 0)]), (["2"], ["two"], [(0, 0)])]
    table = build_table(*encode(corpus, device), settings_of())
    found = {word: [entry["target"] for entry in table.entries([word])] for word in ("40", "٤٠", "sacs", "2")}
    assert found == {"40": [], "٤٠": [], "sacs": [["ephah"]], "2": [["two"]]}
