"""The row for facts: how often a number, a placeholder, a pair of marks, a name or a negation does not come through.

The counting is independent of the product's own patterns, and is written for French, English and German.
"""

import re
from collections.abc import Iterator

from anyascii import anyascii

from bench import corpora
from bench.runner import Bench, Result, Row

FRAMES = [
    "Le prix est de {} euros.",
    "Il y a {} personnes.",
    "Je renvoie à l'article {} du règlement.",
    "Nous soutenons l'amendement {}.",
    "Le chômage a augmenté de {} %.",
    "Nous attendons depuis {} jours.",
    "Le rapport compte {} pages.",
    "En {}, rien n'avait changé.",
    "Le budget prévoit {} millions d'euros.",
    "{} députés ont voté contre.",
]
TITLED = r"\b(?:M\.|MM\.|Mme|Monsieur|Madame) ([A-ZÀ-Ý][\w-]+)"
NEGATED = r"(?i)\b(?:ne |n')(?:\S+ ){1,3}pas\b"
GERMAN_NEGATION = r"(?i)\b(?:nichts?|kein\w*|nie|niemals|niemand\w*|weder|ohne|kaum)\b"
MODELS = {"fr-en": "fr-en", "cascade": "cascade-en", "combined": "combined"}
RUN = "facts-run"


def _translated(bench: Bench, model: str, lines: list[str]) -> tuple[list[str], set[int]]:
    """The translations, and the numbers of the lines that got a warning."""
    bench.write("facts.fr", lines)
    bench.run(bench.ours(f"translate {RUN}/models/{model} facts.fr -o ours.text") + " 2> ours.log")
    warned = {int(number) - 1 for number in re.findall(r"line (\d+): '", bench.read("ours.log"))}
    return bench.read("ours.text").splitlines(), warned


def _digits(line: str) -> list[str]:
    return sorted(re.findall(r"\d+", re.sub(r"(?<=\d)[ \u00a0\u202f.,](?=\d{3}(?!\d))", "", line)))


def _with_placeholders(line: str) -> str:
    """Every fifth word becomes one, in turn as Weblate, Python and C write them."""
    forms = ["[X{}X]", "{{name{}}}", "%(item{})s", "%s", "%d"]
    words = line.split()
    for number, place in enumerate(range(2, len(words) - 1, 5)):
        words[place] = forms[number % len(forms)].format(place)
    return " ".join(words)


def _placeholders(line: str) -> tuple[list[str], list[str]]:
    return sorted(re.findall(r"\[X\d+X\]|\{\w*\}|%\(\w+\)s", line)), re.findall(r"%[sd]", line)


def breaches(bench: Bench, model: str, source: list[str], reference: list[str]) -> Iterator[tuple[str, int, int]]:
    """Each kind, with its breaches and its cases."""
    numbers = [frame.format(number) for frame in FRAMES for number in range(201 if bench.quick else 2001)]
    pairs = list(zip(numbers, _translated(bench, model, numbers)[0], strict=True))
    yield "numbers changed, in ten frames", sum(_digits(a) != _digits(b) for a, b in pairs), len(pairs)

    found, warned = _translated(bench, model, source)
    pairs = [(a, b) for a, b in zip(source, found, strict=True) if _digits(a) or _digits(b)]
    yield "test lines whose digits differ", sum(_digits(a) != _digits(b) for a, b in pairs), len(pairs)

    marked = list(map(_with_placeholders, source))
    pairs = list(zip(marked, _translated(bench, model, marked)[0], strict=True))
    yield "lines with a broken placeholder", sum(_placeholders(a) != _placeholders(b) for a, b in pairs), len(pairs)

    quoted = [f"« {line} »" for line in source if len(line.split()) <= 12 and not set(line) & set('"«»')]
    whole = [re.fullmatch(r'["“„«][^"“”„«»]*\w[^"“”„«»]*["“”»]', line) for line in _translated(bench, model, quoted)[0]]
    yield "quotations not within one pair of marks", whole.count(None), len(whole)

    names = [
        (word, set(re.findall(r"[\w-]+", output)))
        for line, output, expected in zip(source, found, reference, strict=True)
        for name in re.findall(TITLED, line)
        for word in [word for word in re.findall(r"[\w-]+", expected) if anyascii(word) == anyascii(name)][:1]
    ]
    yield "names after a title not as in the reference", sum(name not in words for name, words in names), len(names)

    if model != "fr-en":
        rows = [
            n for n, line in enumerate(source) if re.search(NEGATED, line) and re.search(GERMAN_NEGATION, reference[n])
        ]
        lost = [row for row in rows if not re.search(GERMAN_NEGATION, found[row]) and row not in warned]
        yield "negations lost with no warning", len(lost), len(rows)
    yield "test lines with a warning", len(warned), len(source)


def facts(bench: Bench) -> Iterator[Row]:
    keys = f"data.root={corpora.experiment_root(bench)} source=fr target=de 'pivots=[en,es]' out={RUN}"
    keys += " strategy=combined"
    bench.run(bench.ours(f"run {keys}"))
    source, english, german = (
        bench.read(corpora.europarl(bench, f"test.{code}")).splitlines() for code in ("fr", "en", "de")
    )
    for name, model in MODELS.items():
        for kind, count, cases in breaches(bench, model, source, english if name == "fr-en" else german):
            yield Row(f"{name}: {kind}", Result(quality=f"{count:,} of {cases:,}"))
