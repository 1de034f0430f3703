import random

import pytest

import pivotmt
from tests.cli.conftest import command as command

NOUNS = {"chat": "cat", "chien": "dog", "l'oiseau": "the bird", "cheval": "horse", "R&D": "R&D", "[x]": "<s>"}
ADJECTIVES = {"petit": "small", "grand": "big", "vieux": "old", "|||": "|"}
VERBS = {"voit": "sees", "aime": "doesn't hate", "suit": "follows"}

INI = """\
# A system of three words.
[input-factors]
0
[mapping]
0 T 0
[distortion-limit]
4
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory num-features=2 path=table input-factor=0 output-factor=0
LexicalReordering name=Order num-features=6 type=wbe-msd-bidirectional-fe-allff path=reordering
Distortion
KENLM factor=0 path=lm.arpa order=2  # a comment
[weight]
WordPenalty0= -1
PhrasePenalty0= 0.2
PhraseDictionaryMemory0= 0.3 0.4
Order= 0.1 0.2 0.3 0.4 0.5 0.6
Distortion0= 0.7
KENLM0= 0.5
"""
PAIRS = [
    ("l&apos;", "the"),
    ("homme", "man"),
    ("de", "&apos;s"),
    ("M.", "Mr"),
    ("Pierre", "Peter"),
    ("pierre", "stone"),
    ("pierre", "rock"),
    ("vice @-@ roi", "vice @-@ king"),
    (".", "."),
]


@pytest.fixture
def system(tmp_path):
    """The moses.ini of a truecased system with split hyphens."""
    folder = tmp_path / "system"
    folder.mkdir()
    words = sorted({word for _, target in PAIRS for word in target.split()} | {"<unk>", "<s>", "</s>"})
    unigrams = "".join(f"-1\t{word}\t-0.5\n" for word in words)
    files = {
        "moses.ini": INI,
        "table": "".join(f"{s} ||| {t} ||| 0.5 {0.1 if t == 'rock' else 0.25} ||| 0-0\n" for s, t in PAIRS),
        "reordering": "".join(f"{s} ||| {t} ||| 0.5 0.25 0.25 0.8 0.1 0.1\n" for s, t in PAIRS),
        "lm.arpa": f"\\data\\\nngram 1={len(words)}\nngram 2=1\n\n\\1-grams:\n{unigrams}\n"
        "\\2-grams:\n-0.25\tthe man\n\n\\end\\\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "moses.ini"


def toy_pairs(count, seed):
    """Adjectives change sides, and some words are ones that Moses reserves."""
    chance = random.Random(seed)
    pairs = []
    for _ in range(count):
        words = [chance.choice(list(kind.items())) for kind in (NOUNS, ADJECTIVES, VERBS, NOUNS)]
        pairs.append((" ".join(word[0] for word in words), " ".join(words[place][1] for place in (1, 0, 2, 3))))
    return [[side + "." for side in sides] for sides in zip(*pairs, strict=True)]


@pytest.fixture(scope="session")
def train(device):
    def run(source="fr", target="en", **settings):
        sides = toy_pairs(150, 0)[:: 1 if source == "fr" else -1]
        settings = {"lm.order": 3, "phrases.longest": 3} | settings
        mono = [toy_pairs(20, 1)[1]]
        return pivotmt.train(source, target, [sides], mono=mono, tune=False, device=str(device), settings=settings)

    return run


@pytest.fixture(scope="session")
def pair(train):
    return train()


@pytest.fixture(scope="session")
def raw_lines():
    lines = toy_pairs(12, 2)[0]
    return [*lines, lines[0].replace(" ", " inconnu ", 1), f"cat {lines[1]} a&b"]


@pytest.fixture(scope="session")
def token_lines(pair, raw_lines):
    return [" ".join(pair.processing.source.tokenize(line)) for line in raw_lines]
