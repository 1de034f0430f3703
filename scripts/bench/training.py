"""The rows for building models."""

import functools
import importlib.util
import itertools
import json
import os
import re
import shlex
import statistics
from collections.abc import Iterator

from bench import corpora, models, moses
from bench.runner import PYTHON, Bench, Result, Row, Skip


def _error_rate(bench: Bench, name: str, gold: list[str]) -> str:
    """Och and Ney's AER on the first pairs."""
    agreed = total = 0
    with (bench.work / name).open() as file:
        for line, truth in zip(itertools.islice(file, len(gold)), gold, strict=True):
            found, possible = set(line.split()), set(truth.replace("?", "-").split())
            sure = {link for link in truth.split() if "-" in link}
            agreed, total = agreed + len(found & sure) + len(found & possible), total + len(found) + len(sure)
    return f"AER {100 * (1 - agreed / total):.2f}"


def align(bench: Bench) -> Iterator[Row]:
    english, french, joined, gold = corpora.hansards(bench)
    work = f"Align {corpora.count(bench, english)[0]:,} pairs, both directions"
    ours = bench.timed(bench.ours(f"align {english} {french} --tokenized -o ours.links"))
    ours = ours.rated(_error_rate(bench, "ours.links", gold))
    commands = {}
    if bench.has("fast_align", "fast_align", "atools"):
        commands["fast_align"] = moses.fast_align(joined, "grow-diag")
    if bench.has("eflomal", "eflomal-align", "atools"):
        commands["eflomal"] = (
            f"eflomal-align -i {joined} -f forward.links -r reverse.links --overwrite; "
            "atools -i forward.links -j reverse.links -c intersect"
        )
    for name, command in commands.items():
        yield Row(
            work, ours, name, bench.timed(f"{command} > peer.links").rated(_error_rate(bench, "peer.links", gold))
        )
    if not commands:
        yield Row(work, ours)


def train(bench: Bench) -> Iterator[Row]:
    work = "Raw text to an untuned fr-en model (test BLEU)"
    ours = models.trained(bench).rated(models.bleu_on(bench, models.UNTUNED, "test"))
    if not moses.is_installed(bench):
        yield Row(work, ours)
        return
    system, (source, reference) = moses.System(bench, "fr", "en"), corpora.pair(bench, "test").split()
    theirs = system.trained()
    bench.run(f"{system.translator('untuned.ini', moses.TUNING_POP_LIMIT)} < {source} > peer.text")
    yield Row(work, ours, "Moses with fast_align", theirs.rated(bench.bleu(reference, "peer.text")))


def _mean(runs: list[Result]) -> Result:
    """Of runs that are rated by BLEU."""
    seconds, bleu = [run.seconds or 0 for run in runs], statistics.fmean(float(run.quality.split()[1]) for run in runs)
    return Result(
        statistics.fmean(seconds), max(run.megabytes or 0 for run in runs), f"BLEU {bleu:.2f}", {"runs": seconds}
    )


def tune(bench: Bench) -> Iterator[Row]:
    seeds = (2,) if bench.quick else (2, 3)  # besides the first run's
    command, model = f"tune {models.UNTUNED} --dev {corpora.pair(bench, 'dev')}", "models/retuned"
    runs, theirs = [models.tuned(bench).rated(models.bleu_on(bench, models.TUNED, "dev"))], None
    for seed in seeds:
        ours = bench.timed(bench.ours(f"{command} --seed {seed} -o {model}"), output=model)
        runs.append(ours.rated(models.bleu_on(bench, model, "dev")))
    if moses.is_installed(bench):
        system = moses.System(bench, "fr", "en")
        theirs = _mean([system.tuned(), *map(system.retuned, seeds)])
    yield Row(f"Tune that model, mean of {len(runs)} (dev BLEU)", _mean(runs), "Moses2 and kbmira", theirs)
    # Moses is timed only up to its best round, so this row stops ours too, once it is as good.
    for rounds in range(1, moses.MOST_ROUNDS) if theirs else ():
        ours = bench.timed(bench.ours(f"{command} --set tuner.rounds={rounds} -o {model}"), output=model)
        ours = ours.rated(models.bleu_on(bench, model, "dev"))
        if theirs and float(ours.quality.split()[1]) >= float(theirs.quality.split()[1]):
            yield Row(f"Tune it to no lower dev BLEU: tuner.rounds={rounds}", ours, "Moses2 and kbmira", theirs)
            break


def cebuano(bench: Bench) -> Iterator[Row]:
    names = ("bible.train", "wolff", "wiktionary", "tatoeba")
    text = [word for name in names for word in ("--corpus", *corpora.cebuano(bench, name))]
    text += ["--mono", corpora.europarl(bench, "train.fr-en.en")]
    model, (source, reference) = "models/cebuano", corpora.cebuano(bench, "news.test")
    for flag in "--dev", "--domain":
        given = " ".join([*text, flag, *corpora.cebuano(bench, "news.dev")])
        trained = bench.timed(bench.ours(f"train --src ceb --tgt en {given} -o {model}"), output=model)
        translated = bench.timed(bench.ours(f"translate {model} {source} -o ours.text"))
        quality = bench.bleu(reference, "ours.text")
        yield Row(f"Train ceb-en on four resources, with {flag} (BLEU on news)", trained.rated(quality))
        yield Row(f"Translate those {corpora.count(bench, source)[0]:,} lines of news", translated.rated(quality))


def americas(bench: Bench, flag: str = "--dev") -> Iterator[Row]:
    """Cased chrF from Spanish, without the test lines whose reference is blank."""
    from sacrebleu import corpus_chrf

    for code in ("bzd", "gn", "hch", "nah"):
        corpus, dev = (
            " ".join(corpora.americas(bench, f"{name}.es-{code}.{side}") for side in ("es", code))
            for name in ("train", "dev")
        )
        model, before = f"models/es-{code}", os.times().children_user + os.times().children_system
        command = bench.ours(f"train --src es --tgt {code} --corpus {corpus} {flag} {dev} -o {model}")
        trained = bench.timed(command, output=model)
        cpu = (os.times().children_user + os.times().children_system - before) / bench.repeat
        bench.run(bench.ours(f"translate {model} {corpora.americas(bench, 'test.es')} -o ours.text"))
        pairs = zip(bench.lines("ours.text"), bench.lines(corpora.americas(bench, f"test.{code}")), strict=True)
        ours, references = zip(*(pair for pair in pairs if pair[1].strip()), strict=True)
        made, wanted = (len("".join("".join(lines).split())) for lines in (ours, references))
        quality = f"chrF {corpus_chrf(ours, [references]).score:.2f}, length {made / wanted:.2f}, {cpu:.0f} s of CPU"
        yield Row(f"Train es-{code} with {flag}", trained.rated(quality))


def americas_with_domain(bench: Bench) -> Iterator[Row]:
    return americas(bench, "--domain")


def _tokenised(bench: Bench, name: str) -> str:
    """By our tokeniser, for both sides, and outside the timing."""
    copy = f"text/tokens.{name.rpartition('/')[2]}"
    if not (bench.work / copy).exists():
        bench.probe("tokenise", corpora.europarl(bench, "train.fr-en.en"), name, copy)
    return copy


@functools.cache
def _language_models(bench: Bench, text: str, name: str) -> Row:
    """Leaves models/`name`, and KenLM's `name`.bin."""
    text, test = _tokenised(bench, text), _tokenised(bench, corpora.europarl(bench, "test.en"))
    work = f"Estimate a 5-gram LM on {corpora.count(bench, text)[0]:,} lines, ready to query"

    def perplexity(command: str) -> str:
        bench.run(command)
        total = sum(map(float, bench.read("last.out").split()))
        return f"perplexity {10 ** (-total / sum(corpora.count(bench, test))):.2f}"

    ours = bench.timed(bench.ours(f"lm train {text} --tokenized --order 5 -o models/{name}"), output=f"models/{name}")
    ours = ours.rated(perplexity(bench.ours(f"lm score models/{name} {test} --tokenized")))
    if not bench.has("KenLM", "lmplz", "build_binary", "query"):
        return Row(work, ours)
    theirs = bench.timed(f"{moses.lmplz(bench)} < {text} | build_binary /dev/stdin {name}.bin")
    quality = perplexity(f"query -v sentence {name}.bin < {test} | grep -o 'Total: [^ ]*' | cut -d ' ' -f 2")
    return Row(work, ours, "lmplz and build_binary", theirs.rated(quality))


def _compact_lm(bench: Bench) -> Row:
    """With the pruning and rounding that a translation model's LM gets."""
    text = _tokenised(bench, corpora.europarl(bench, "train.fr-en.en"))
    command = f"lm train {text} --tokenized --set lm.quantize=true --set 'lm.prune=[0,0,0,2]' -o models/compact-lm"
    ours = bench.timed(bench.ours(command), output="models/compact-lm")
    size = sum(path.stat().st_size for path in (bench.work / "models/compact-lm").iterdir())
    return Row("The same LM, pruned and rounded", ours.rated(f"{size / 1e6:.1f} MB"))


def estimate_lm(bench: Bench) -> Iterator[Row]:
    yield _language_models(bench, corpora.europarl(bench, "train.fr-en.en"), "lm")
    yield _compact_lm(bench)
    yield _language_models(bench, corpora.large(bench, "en"), "large-lm")


def query_lm(bench: Bench) -> Iterator[Row]:
    """Both sides have their model in memory and their text as ids before the clock starts."""
    built = _language_models(bench, corpora.europarl(bench, "train.fr-en.en"), "lm")
    text = _tokenised(bench, corpora.unseen(bench, "en"))
    queries = sum(corpora.count(bench, text))

    def rated(runs: list[float]) -> Result:
        seconds = statistics.median(runs)
        return Result(seconds).rated(f"{queries / seconds / 1e6:.1f} million a second", runs=runs)

    def kenlm_seconds() -> float:
        bench.run(f"kenlm_benchmark -q -t {bench.threads} -m lm.bin < queries.ids")
        return float(re.findall(r"Excluding load, CPU: \S+ Wall: (\S+)", bench.read("last.out"))[0])

    ours, theirs = rated(bench.probe("queries", "models/lm", text, bench.repeat)), None
    if built.peer and bench.has("kenlm_benchmark", "kenlm_benchmark"):
        bench.run(f"kenlm_benchmark -v -m lm.bin < {text} > queries.ids")
        theirs = rated([kenlm_seconds() for _ in range(bench.repeat)])
    yield Row(f"{queries:,} LM queries on ids, once loaded", ours, "kenlm_benchmark", theirs)


def experiment(bench: Bench) -> Iterator[Row]:
    if importlib.util.find_spec("hydra") is None:
        raise Skip("`pivotmt run` needs Hydra, which is not installed")
    command = (
        f"{PYTHON} -m pivotmt run data.root={corpora.experiment_root(bench)} source=fr target=de 'pivots=[en,es]' "
        f"strategy=select out=experiment threads={bench.threads} device={shlex.quote(bench.device)}"
    )
    ours = bench.timed(command, output="experiment")
    ours = ours.rated(
        bench.bleu(corpora.europarl(bench, "test.de"), "experiment/translations/select.de"),
        bleu={
            name: system["bleu"]
            for name, system in json.loads(bench.read("experiment/results.json"))["systems"].items()
        },
    )
    theirs = moses.select_experiment(bench) if moses.is_installed(bench) else None
    yield Row("The whole experiment, fr-de by selection through en and es", ours, "Moses", theirs)
