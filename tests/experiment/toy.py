"""Toy languages that match word for word, so that a working system translates them perfectly."""

import json
import random

from pivotmt.cli.main import run_command
from pivotmt.settings import choices, parse_overrides

WORDS = {
    "fr": "chat chien oiseau cheval voit aime suit cherche petit grand vieux jeune ici souvent demain encore",
    "en": "cat dog bird horse sees loves follows seeks small big old young here often tomorrow again",
    "es": "gato perro pájaro caballo mira quiere sigue busca chico grande viejo joven aquí siempre mañana todavía",
    "de": "katze hund vogel pferd sieht liebt folgt sucht klein groß alt jung hier oft morgen wieder",
}
NOUN, VERB, ADJECTIVE, ADVERB = 0, 4, 8, 12
TUNING, TRAINING = ["tuner.rounds=1", "tuner.nbest=5", "tuner.beam=fast"], ["lm.order=2", "phrases.longest=2"]
QUICK = TUNING + TRAINING
NAMED_STRATEGIES = [name for name in choices("strategy") if name != "auto"]  # which gives one of these


def quick_for(strategy, dev=None):
    """The quick settings that a strategy has a use for."""
    if strategy in ("cascade", "select") and dev is None:
        return {}
    return parse_overrides(TUNING if strategy in ("cascade", "select", "fallback", "nbest") else QUICK)


def sentences(language, count, seed):
    """The same seed gives the same sentences in every language."""
    words, chance = WORDS[language].split(), random.Random(seed)
    pattern = (ADJECTIVE, NOUN, VERB, NOUN, ADVERB)
    return [" ".join(words[kind + chance.randrange(4)] for kind in pattern).capitalize() + "." for _ in range(count)]


def write(path, lines):
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return str(path)


def write_data(root):
    """A `data.root` with four legs of 80 pairs, and dev and test sets of 10."""
    root.mkdir()
    for seed, pair in enumerate(["fr-en", "de-en", "fr-es", "es-de"]):
        for language in pair.split("-"):
            write(root / f"train.{pair}.{language}", sentences(language, 80, seed))
    for language in WORDS:
        write(root / f"dev.{language}", sentences(language, 10, "dev"))
        write(root / f"test.{language}", sentences(language, 10, "test"))
    return root


def arguments(root, out, *more):
    return ["run", f"data.root={root}", f"out={out}", "source=fr", "target=de", "decoder=fast", *QUICK, *more]


def results_of(out):
    return json.loads((out / "results.json").read_text(encoding="utf-8"))


def run(root, out, *more):
    assert run_command(arguments(root, out, *more)) == 0
    return results_of(out)


def reused(results):
    return {name for name, facts in results["systems"].items() if facts["reused"]}
