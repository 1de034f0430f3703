import random

GREEK = str.maketrans("abdgiklmnprstuoe", "αβδγικλμνπρστυοε")


def made_up_words(count, seed, vowels="aeiou"):
    rng, words = random.Random(seed), {}
    while len(words) < count:
        words["".join(rng.choice("bdgklmnprst") + rng.choice(vowels) for _ in range(rng.randint(3, 4)))] = None
    return list(words)
