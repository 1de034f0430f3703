"""Slow language models on dictionaries. A model maps each n-gram to its log10 probability and back-off weight."""

import math
import random
from collections import Counter, defaultdict

import torch

from pivotmt.text.vocabulary import END, Text


def random_sentences(seed, count, words=12):
    rng = random.Random(seed)
    vocabulary, weights = [f"w{rank}" for rank in range(words)], [(rank + 1) ** -1.2 for rank in range(words)]
    return [rng.choices(vocabulary, weights, k=rng.randrange(10)) for _ in range(count)]


def discounts_of(counts):
    n = Counter(counts)
    if n[1] and n[2] and n[3]:
        discounts = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
        if min(discounts) > 0:
            return [0, *discounts]
    return [0, 0.5, 1, 1.5]


def kneser_ney(sentences, order):
    seen, before = Counter({("<unk>",): 0}), defaultdict(set)
    for sentence in sentences:
        words = ("<s>", *sentence, "</s>")
        for stop in range(2, len(words) + 1):
            for start in range(max(stop - order, 0), stop):
                seen[words[start:stop]] += 1
                before[words[start + 1 : stop]].add(words[start])
    probability, backoff = {(): 1 / sum(len(ngram) == 1 for ngram in seen)}, Counter()
    for length in range(1, order + 1):
        counts = {
            ngram: count if length == order or ngram[0] == "<s>" else len(before[ngram])
            for ngram, count in seen.items()
            if len(ngram) == length
        }
        discounts, totals = discounts_of(counts.values()), Counter()
        for ngram, count in counts.items():
            totals[ngram[:-1]] += count
        for ngram, count in counts.items():
            backoff[ngram[:-1]] += discounts[min(count, 3)] / totals[ngram[:-1]]
        for ngram, count in counts.items():
            own = (count - discounts[min(count, 3)]) / totals[ngram[:-1]]
            probability[ngram] = own + backoff[ngram[:-1]] * probability[ngram[1:]]
    probability["<s>",] = 1e-99
    return {ngram: (math.log10(p), math.log10(backoff[ngram] or 1)) for ngram, p in probability.items() if ngram}


def word_score(model, context, word):
    if (*context, word) in model:
        return model[(*context, word)][0]
    return model.get(context, (0, 0))[1] + word_score(model, context[1:], word) if context else -100


def word_scores(model, sentence):
    words = ("<s>", *(word if (word,) in model else "<unk>" for word in sentence), "</s>")
    return [word_score(model, words[:place], words[place]) for place in range(1, len(words))]


def arpa_text(model):
    orders = [[ngram for ngram in model if len(ngram) == length] for length in range(1, max(map(len, model)) + 1)]
    lines = ["\\data\\", *(f"ngram {length}={len(ngrams)}" for length, ngrams in enumerate(orders, 1))]
    for length, ngrams in enumerate(orders, 1):
        lines += ["", f"\\{length}-grams:"]
        for ngram in ngrams:
            probability, backoff = model[ngram]
            lines.append(f"{probability}\t{' '.join(ngram)}" + (f"\t{backoff}" if backoff else ""))
    return "\n".join([*lines, "", "\\end\\", ""])


def parse_arpa(text):
    rows = [line.split("\t") for line in text.split("\n") if "\t" in line]
    return {tuple(row[1].split(" ")): (float(row[0]), float(row[2]) if row[2:] else 0) for row in rows}


def sentence_scores(lm, sentences):
    """The product's log10 scores, in bulk."""
    return (lm.score(Text.from_tokens(sentences, lm.device).in_vocabulary(lm.vocabulary)) / math.log(10)).tolist()


def stepped_scores(lm, sentences):
    """The product's log10 score of every word, a step at a time."""
    ids = Text.from_tokens(sentences, lm.device).in_vocabulary(lm.vocabulary)
    states, columns = torch.full((len(sentences),), lm.start_state, device=lm.device), []
    for words in ids.padded(END, max(map(len, sentences)) + 1).T:
        scores, states = lm.step(states, words)
        columns.append(scores / math.log(10))
    rows = torch.stack(columns, 1).tolist()
    return [score for row, sentence in zip(rows, sentences, strict=True) for score in row[: len(sentence) + 1]]
