"""Parallel text in two made-up languages, with about Europarl's lengths, vocabulary, ambiguity and reordering."""

import itertools
import random

WORDS, PHRASES, FUNCTION_WORDS = 60_000, 400_000, 30
WORDS_A_PHRASE = (1, 1, 2, 2, 3, 4)
SPREAD, MOST_PHRASES = 0.55, 70  # a line's length is log-normal
SWAPPED, INSERTED, SYNONYM = 0.2, 0.12, 0.25


def _zipf(size: int) -> list[float]:
    return list(itertools.accumulate(1 / (rank + 2) for rank in range(size)))


def _vocabulary(dice: random.Random, consonants: str, size: int) -> list[str]:
    """Commoner words are shorter."""
    syllables = [consonant + vowel for consonant in consonants for vowel in "aeiou"]
    words: dict[str, None] = {}
    while len(words) < size:
        words["".join(dice.choices(syllables, k=max(len(str(len(words))) - dice.randrange(2), 1)))] = None
    return list(words)


def parallel_lines(count: int, phrases_a_line: int) -> tuple[list[str], list[str]]:
    """A line is a run of stock phrases, each of which has a few translations. Every call gives the same text."""
    dice, size = random.Random(0), min(WORDS, count + FUNCTION_WORDS)
    source, target = _vocabulary(dice, "bdfgjlmnprstv", size), _vocabulary(dice, "chklmnprstwyz", 2 * size)
    frequencies = _zipf(size)

    def rendering(words: list[int]) -> str:
        own = [target[2 * word + (dice.random() < SYNONYM)] for word in words]
        inserted = [target[dice.randrange(FUNCTION_WORDS)]] * (dice.random() < INSERTED)
        return " ".join(inserted + (own[::-1] if dice.random() < SWAPPED else own))

    def phrase() -> tuple[str, list[str]]:
        words = dice.choices(range(size), cum_weights=frequencies, k=dice.choice(WORDS_A_PHRASE))
        return " ".join(source[word] for word in words), [rendering(words), rendering(words)]

    phrases = [phrase() for _ in range(min(PHRASES, count))]
    popularity, sources, targets = _zipf(len(phrases)), [], []
    for _ in range(count):
        length = min(round(phrases_a_line * dice.lognormvariate(0, SPREAD)) or 1, MOST_PHRASES)
        chosen = dice.choices(phrases, cum_weights=popularity, k=length)
        sources.append(" ".join(own for own, _ in chosen).capitalize() + ".")
        targets.append(" ".join(own[dice.random() < SYNONYM] for _, own in chosen).capitalize() + ".")
    return sources, targets
