"""Tiny random models, and a decoder that lists every derivation."""

import dataclasses
import math
import random

import torch

from pivotmt.decode import LanguageModelFeature, LogLinearModel
from pivotmt.lm import LMSettings, estimate
from pivotmt.phrases import PhraseTable, PhraseTrie, ReorderingLayout
from pivotmt.settings import group_settings
from pivotmt.settings.beam import Beam
from pivotmt.text.vocabulary import Text, Vocabulary

SOURCE, TARGET = "abc", "wxyz"
LAYOUTS = [
    ReorderingLayout("msd", "bidirectional"),
    ReorderingLayout("msd", "bidirectional"),
    ReorderingLayout("msd", "backward"),
    ReorderingLayout("monotonicity", "forward"),
    ReorderingLayout("monotonicity", "bidirectional"),
    None,
]
WIDE = Beam(
    10**6, 10**6, threshold=1e4, table_scan=100, table_limit=100, rerank=0, distortion_limit=None, longest_piece=100
)


def make_table(entries, layout, device):
    """`entries` maps a source phrase to its (target words, scores, reordering scores)."""
    source, target = Vocabulary.of(SOURCE), Vocabulary.of(TARGET)
    ids, keys = {(): 0}, [-1]
    for length in range(1, 4):
        level = {phrase[:length] for phrase in entries if len(phrase) >= length}
        for key, phrase in sorted((ids[p[:-1]] << 32 | source.index[p[-1]], p) for p in level):
            ids[phrase] = len(keys)
            keys.append(key)
    rows = [row for phrase in ids for row in entries.get(phrase, [])]
    counts = torch.tensor([0] + [len(entries.get(phrase, [])) for phrase in ids], device=device)
    words = [[target.index[word] for word in row[0]] + [0] * (4 - len(row[0])) for row in rows]
    return PhraseTable(
        source_vocabulary=source,
        target_vocabulary=target,
        sources=PhraseTrie(torch.tensor(keys, device=device), 3),
        offsets=counts.cumsum(0),
        targets=torch.tensor(words, dtype=torch.int32, device=device),
        scores=torch.tensor([row[1] for row in rows], device=device),
        score_names=("first", "second"),
        reordering=torch.tensor([row[2] for row in rows], device=device),
        layout=layout,
        links=torch.zeros(len(rows), dtype=torch.int64, device=device),
        counts=torch.zeros(len(rows), device=device),
    )


def random_model(seed, device, limit=None):
    rng = random.Random(seed)
    layout = LAYOUTS[seed % len(LAYOUTS)]

    def logs(count):
        return [math.log(rng.uniform(0.05, 1)) for _ in range(count)]

    phrases = [("a",), ("b",), *(tuple(rng.choices(SOURCE, k=rng.randint(1, 3))) for _ in range(10))]
    entries = {
        phrase: [
            (tuple(rng.choices(TARGET, k=rng.choice([1, 1, 2, 4]))), logs(2), logs(len(layout.names) if layout else 0))
            for _ in range(rng.randint(1, 2))
        ]
        for phrase in phrases
    }
    table = make_table(entries, layout, device)
    features = []
    for _ in range(seed % 3 if seed % 5 == 0 else 1 + seed % 2):
        text = Text.from_tokens([rng.choices(TARGET + "c", k=rng.randint(1, 7)) for _ in range(25)], device)
        lm = estimate(text, group_settings(LMSettings, "lm", order=rng.randint(1, 5)))
        features.append(LanguageModelFeature.over_words(lm, table.target_vocabulary))
    names = tuple(f"LM{number}" for number in range(len(features)))
    model = LogLinearModel(
        table, tuple(features), names, (), rng.choice([0, 1, 2, 3, 4, 6]) if limit is None else limit
    )
    size = max(columns.stop for columns in model.columns.values())
    weights = [rng.uniform(-0.3, 1) for _ in range(size)]
    weights[model.columns["UnknownWordPenalty0"].start] = 0.05
    return model.with_weights(weights), entries


def with_links(model, links):
    """`links` gives a pair's (source word, target word) links from its two lengths."""
    table = model.table
    sources = table.sources.words(table.owners()).tolist()
    pairs = zip(map(len, sources), table.targets.count_nonzero(1).tolist(), strict=True)
    bits = [sum(1 << 8 * i + j for i, j in links(*lengths)) for lengths in pairs]
    return dataclasses.replace(model, table=dataclasses.replace(table, links=table.links.new_tensor(bits)))


def _derivations(words, entries, limit, covered=frozenset(), end=0):
    if len(covered) == len(words):
        yield []
        return
    gap = min(set(range(len(words))) - covered)
    for start in range(len(words)):
        for stop in range(start + 1, len(words) + 1):
            if covered & set(range(start, stop)) or abs(start - end) > limit or (start > gap and stop - gap > limit):
                continue
            options = entries.get(tuple(words[start:stop]), [((words[start],), None, None)] * (stop == start + 1))
            for rest in _derivations(words, entries, limit, covered | set(range(start, stop)), stop) if options else ():
                yield from ([(start, stop, option), *rest] for option in options)


def _plain_features(derivation, layout):
    table, counts, distortion = [0.0, 0.0], [0.0, 0.0, 0.0], 0
    reordering = [0.0] * (len(layout.names) if layout else 0)
    before = (0, 0, ((), None, None))
    for start, stop, (target, scores, orientations) in derivation:
        table = [a + b for a, b in zip(table, scores or [0, 0], strict=True)]
        counts = [counts[0] - len(target), counts[1] + 1, counts[2] - 100 * (scores is None)]
        distortion -= abs(start - before[1])
        kind = "monotone" if start == before[1] else "swap" if stop == before[0] else "discontinuous"
        for side, values in ("backward", orientations), ("forward", before[2][2]):
            for name in (f"{side}_{kind}", f"{side}_other" * (kind != "monotone")):
                if values and name in layout.names:
                    reordering[layout.names.index(name)] += values[layout.names.index(name)]
        before = (start, stop, (target, scores, orientations))
    return [*table, *counts, distortion, *reordering]


def exhaustive(words, model, entries, allows=lambda derivation: True):
    """Each distinct translation with its best score and feature values, best first."""
    derivations = list(filter(allows, _derivations(words, entries, model.distortion_limit)))
    texts = [tuple(word for _, _, option in derivation for word in option[0]) for derivation in derivations]
    text = Text.from_tokens(texts, model.table.device)
    lm_scores = [feature.lm.score(text.in_vocabulary(feature.lm.vocabulary)).tolist() for feature in model.features]
    best = {}
    for number, derivation in enumerate(derivations):
        values = _plain_features(derivation, model.table.layout) + [scores[number] for scores in lm_scores]
        score = sum(weight * value for weight, value in zip(model.weights, values, strict=True))
        if texts[number] not in best or score > best[texts[number]][0]:
            best[texts[number]] = (score, values)
    return sorted(best.items(), key=lambda item: -item[1][0])
