"""Our French-English models. Each run of the script makes them anew, since the code may have changed."""

import functools

from bench import corpora, moses
from bench.runner import Bench, Result

UNTUNED, TUNED, IMPORTED = "models/untuned", "models/tuned", "models/imported"


def train_command(bench: Bench, corpus: str, model: str) -> str:
    return bench.ours(f"train --src fr --tgt en --corpus {corpus} --no-tune -o {model}")


@functools.cache
def trained(bench: Bench) -> Result:
    return bench.timed(train_command(bench, corpora.pair(bench, "train.fr-en"), UNTUNED), output=UNTUNED)


@functools.cache
def tuned(bench: Bench) -> Result:
    trained(bench)
    return bench.timed(bench.ours(f"tune {UNTUNED} --dev {corpora.pair(bench, 'dev')} -o {TUNED}"), output=TUNED)


@functools.cache
def imported(bench: Bench) -> moses.System:
    """The tuned Moses system, of which IMPORTED is then a copy."""
    system = moses.System(bench, "fr", "en")
    system.tuned()
    text = corpora.europarl(bench, "train.fr-en.en")
    bench.run(bench.ours(f"import {system.folder}/text.ini -o {IMPORTED} --src fr --tgt en --target-text {text}"))
    return system


def bleu_on(bench: Bench, model: str, name: str) -> str:
    bench.run(bench.ours(f"translate {model} {corpora.europarl(bench, f'{name}.fr')} -o ours.text"))
    return bench.bleu(corpora.europarl(bench, f"{name}.en"), "ours.text")
