"""The rows for the strategy auto: on Europarl with and without a pretrained leg, and on programs' messages."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import polib

from bench import corpora
from bench.runner import Bench, Row, Skip

LOCALES = Path("/usr/share/locale")
DEV_LINES, TEST_LINES = 1000, 2000


def _row(bench: Bench, title: str, paths: str, strategy: str, dev: str, test: list[str]) -> Row:
    made = bench.run(bench.ours(f"pivot {paths} --strategy {strategy} --dev {dev} -o models/choosing"))
    bench.run(bench.ours("inspect models/choosing --json"))
    choice = json.loads(bench.read("last.out")).get("choice")
    translating = bench.run(bench.ours(f"translate models/choosing {test[0]} -o choosing.out"))
    quality = bench.bleu(test[1], "choosing.out") + (f", chose {choice['chosen']}" if choice else "")
    return Row(f"{title}: {strategy}", made.rated(quality, choice=choice, translating=translating.seconds))


def europarl(bench: Bench) -> Iterator[Row]:
    for leg in corpora.LEGS:
        codes = leg.split("-")
        corpus, dev = (
            " ".join(corpora.europarl(bench, f"{name}.{code}") for code in codes) for name in (f"train.{leg}", "dev")
        )
        bench.run(bench.ours(f"train --src {codes[0]} --tgt {codes[1]} --corpus {corpus} --dev {dev} -o models/{leg}"))
    dev, test = ([corpora.europarl(bench, f"{name}.{code}") for code in ("fr", "de")] for name in ("dev", "test"))
    english = "--path models/fr-en models/en-de"
    for strategy in ("combined", "auto"):
        yield _row(
            bench, "Join Europarl's legs", f"{english} --path models/fr-es models/es-de", strategy, " ".join(dev), test
        )
    bench.run(bench.ours("import google-t5/t5-small --neural --src en --tgt de -o models/t5"))
    paths = f"--path models/fr-en models/t5 {english}"
    yield _row(bench, "Join fr-en, t5-small and en-de", paths, "auto", " ".join(dev), test)


def _messages(language: str) -> dict[str, str]:
    """The installed programs' messages of one line, by their English."""
    paths = sorted(path for path in (LOCALES / language).glob("LC_MESSAGES/*.mo") if not path.name.startswith("iso"))
    pairs = ((own.msgid.strip(), own.msgstr.strip()) for path in paths for own in polib.mofile(str(path)))
    return {english: own for english, own in pairs if english and own and (english + own).isprintable()}


def messages(bench: Bench) -> Iterator[Row]:
    spanish, basque = _messages("es"), _messages("eu")
    shared = sorted(spanish.keys() & basque.keys())
    if len(shared) < 2 * (DEV_LINES + TEST_LINES):
        raise Skip(f"{LOCALES} has too few messages in both Spanish and Basque")
    random.Random(0).shuffle(shared)
    held, rest = shared[: DEV_LINES + TEST_LINES], shared[DEV_LINES + TEST_LINES :]
    for name, own in ("dev", held[:DEV_LINES]), ("test", held[DEV_LINES:]):
        bench.write(f"{name}.es", [spanish[english] for english in own])
        bench.write(f"{name}.eu", [basque[english] for english in own])
    # No message is in both legs, as that would make it a direct pair.
    for leg, known, other in ("es-en", spanish, rest[::2]), ("en-eu", basque, rest[1::2]):
        english, (source, target) = sorted(known.keys() - {*held, *other}), leg.split("-")
        for code in source, target:
            bench.write(f"{leg}.{code}", english if code == "en" else [known[line] for line in english])
        corpus = f"--corpus {leg}.{source} {leg}.{target} --preset default"
        bench.run(bench.ours(f"train --src {source} --tgt {target} {corpus} -o models/{leg}"))
    for strategy in ("cascade", "synthetic", "combined", "auto"):
        path = "--path models/es-en models/en-eu"
        yield _row(bench, "Join es-en and en-eu messages", path, strategy, "dev.es dev.eu", ["test.es", "test.eu"])
