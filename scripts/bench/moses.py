"""Moses at its fastest: fast_align, KenLM, Moses2 with its binary table, and kbmira."""

import dataclasses
import json
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench import corpora
from bench.runner import Bench, Result, in_turn

PROGRAMS = """
    moses2 tokenizer.perl lowercase.perl detokenizer.perl clean-corpus-n.perl train-model.perl fast_align atools
    lmplz build_binary processLexicalTableMin addLexROtoPT CreateProbingPT2 extractor kbmira
"""
REORDERING = "wbe-msd-bidirectional-fe"
FIRST_SEED = 1
TUNING_POP_LIMIT, MOST_ROUNDS, PATIENCE = 100, 8, 2
# In the order of Moses2's n-best lists.
FIRST_WEIGHTS = {
    "WordPenalty0": [-1.0],
    "PhrasePenalty0": [0.2],
    "TranslationModel0": [0.2] * 4,
    "LexicalReordering0": [0.3] * 6,
    "Distortion0": [0.3],
    "LM0": [0.5],
}
NAMES = [name for name, values in FIRST_WEIGHTS.items() for _ in values]


def is_installed(bench: Bench) -> bool:
    found = bench.has("Moses", *PROGRAMS.split())
    if found and shlex.quote(path := str(bench.work.resolve())) != path:
        bench.note("Moses was skipped: its scripts do not quote paths, so --work must have no spaces or the like")
        return False
    return found


def tokenise(language: str) -> str:
    return f"tokenizer.perl -q -l {language} | lowercase.perl"


def lmplz(bench: Bench) -> str:
    return "lmplz -o 5 -S 1G -T ." + " --discount_fallback" * bench.quick


@dataclass(frozen=True)
class System:
    """One pair. Its LM sees the target side of each of `lm_legs`."""

    bench: Bench
    source: str
    target: str
    lm_legs: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        more = "".join(f".{leg}" for leg in self.lm_legs)
        return f"peers/moses.{self.source}-{self.target}{more}.{self.bench.threads}-threads"

    def decoder(self, ini: str, pop_limit: int) -> str:
        return f"moses2 -f {self.folder}/{ini} -threads {self.bench.threads} -cube-pruning-pop-limit {pop_limit}"

    def translator(self, ini: str, pop_limit: int) -> str:
        """Raw text in, detokenised text out."""
        return f"({tokenise(self.source)} | {self.decoder(ini, pop_limit)} | detokenizer.perl -q -l {self.target})"

    def trained(self) -> Result:
        """Leaves untuned.ini."""
        return self._once("training", self._train)

    def tuned(self) -> Result:
        """Leaves tuned.ini, and text.ini: the same system with its text tables."""
        self.trained()
        return self._once("tuning", self._tune)

    def retuned(self, seed: int) -> Result:
        """Another run of tuning, with another seed for kbmira. It leaves the tuned system as it is."""
        self.trained()
        return self._once(f"tuning.{seed}", lambda: self._tune(seed))

    def _once(self, stage: str, work: Callable[[], Result]) -> Result:
        record = self.bench.work / self.folder / f"{stage}.json"
        if not record.exists():
            result = work()
            record.write_text(json.dumps(dataclasses.asdict(result)))
        self.bench.note("Moses' training and tuning are timed once, when the work folder first needs them")
        return Result(**json.loads(record.read_text()))

    def _train(self) -> Result:
        shutil.rmtree(self.bench.work / self.folder, ignore_errors=True)
        (self.bench.work / self.folder / "model").mkdir(parents=True)
        stages = {name: self.bench.run(f"cd {self.folder}; {command}") for name, command in self._stages().items()}
        self._write_ini("untuned.ini", [weight for values in FIRST_WEIGHTS.values() for weight in values])
        return in_turn(list(stages.values())).rated("", stages={name: run.seconds for name, run in stages.items()})

    def _stages(self) -> dict[str, str]:
        bench, source, target, threads = self.bench, self.source, self.target, self.bench.threads

        def tokenised(leg: str, language: str) -> str:
            return f"({tokenise(language)}) < ../../{corpora.europarl(bench, f'train.{leg}.{language}')}"

        leg = f"{source}-{target}"
        more_text = "".join(f"{tokenised(other, target)}; " for other in self.lm_legs if other != leg)
        return {
            "tokenising": (
                f"{tokenised(leg, source)} > all.{source} & {tokenised(leg, target)} > all.{target}; wait $!; "
                f"clean-corpus-n.perl all {source} {target} train 1 100"
            ),
            "alignment": (
                f"paste train.{source} train.{target} | sed 's/\\t/ ||| /' > joined; "
                f"{fast_align('joined', 'grow-diag-final-and')} > model/aligned.grow-diag-final-and"
            ),
            "phrases": (
                f"train-model.perl -root-dir . -corpus train -f {source} -e {target} -first-step 4 -last-step 7 "
                f"-alignment grow-diag-final-and -max-phrase-length 5 -score-options=--KneserNey "
                f"-reordering {REORDERING} -cores {threads} {'-parallel' * (threads > 1)} -sort-buffer-size 1G"
            ),
            "language model": (
                f"(cat all.{target}; {more_text}) | {lmplz(bench)} | tee lm.arpa | build_binary /dev/stdin lm.bin"
            ),
            # What binarize4moses2.perl does, without its rounds of gzip.
            "binary table": (
                f"processLexicalTableMin -in model/reordering-table.{REORDERING}.gz -out ordering -T . "
                f"-threads {threads}; addLexROtoPT model/phrase-table.gz ordering.minlexr > table; "
                "CreateProbingPT2 --num-scores 4 --num-lex-scores 6 --log-prob --input-pt table --output-dir binary; "
                "rm table"
            ),
        }

    def _write_ini(self, name: str, weights: Sequence[float], *, text: bool = False) -> None:
        here, factors = self.folder, "input-factor=0 output-factor=0"
        table = f"PhraseDictionaryMemory path={here}/model/phrase-table.gz" if text else f"ProbingPT path={here}/binary"
        reordering = f"path={here}/model/reordering-table.{REORDERING}.gz" if text else "property-index=0"
        remaining = iter(weights)
        lines = [
            "[input-factors]\n0\n[mapping]\n0 T 0\n[distortion-limit]\n6\n[search-algorithm]\n1",
            "[feature]\nUnknownWordPenalty\nWordPenalty\nPhrasePenalty",
            f"{table} name=TranslationModel0 num-features=4 {factors} table-limit=20",
            f"LexicalReordering num-features=6 type={REORDERING}-allff {factors} {reordering}",
            f"Distortion\nKENLM name=LM0 factor=0 order=5 path={here}/lm.{'arpa' if text else 'bin'}",
            "[weight]\nUnknownWordPenalty0= 1",
            *(f"{key}= {' '.join(f'{next(remaining):.6f}' for _ in own)}" for key, own in FIRST_WEIGHTS.items()),
        ]
        self.bench.write(f"{here}/{name}", lines)

    def _tune(self, seed: int = FIRST_SEED) -> Result:
        """Full steps of kbmira overshoot the word penalty, so it takes short ones from the best weights so far.

        Scoring a round is not timed, and neither are the rounds after the best, unless the first was the best.
        """
        bench, here = self.bench, self.folder
        source, reference = (corpora.europarl(bench, f"dev.{language}") for language in (self.source, self.target))
        runs = [bench.run(f"({tokenise(self.source)}) < {source} > {here}/dev.in")]
        runs.append(bench.run(f"({tokenise(self.target)}) < {reference} > {here}/dev.ref"))
        weights = best = [weight for values in FIRST_WEIGHTS.values() for weight in values]
        history: list[float] = []
        step, counted = 0.5, 0
        for number in range(2 if bench.quick else MOST_ROUNDS):
            if number:
                runs.append(self._optimise(number, best, seed))
                proposal = [float(line.split()[1]) for line in bench.lines(f"{here}/proposal")]
                scale = sum(map(abs, best)) / sum(map(abs, proposal))
                weights = [old + step * (scale * new - old) for old, new in zip(best, proposal, strict=True)]
            self._write_ini("round.ini", weights)
            decoder = self.decoder("round.ini", TUNING_POP_LIMIT)
            runs.append(bench.run(f"{decoder} -n-best-list {here}/nbest 100 distinct < {here}/dev.in > {here}/dev.out"))
            bench.run(f"detokenizer.perl -q -l {self.target} < {here}/dev.out > {here}/dev.text")
            history.append(float(bench.bleu(reference, f"{here}/dev.text").split()[1]))
            if (since_best := number - history.index(max(history))) == 0:
                best, counted = weights, len(runs) * bool(number)
            elif since_best == PATIENCE:
                break
            else:
                step /= 2
        if seed == FIRST_SEED:
            self._write_ini("tuned.ini", best)
            self._write_ini("text.ini", best, text=True)
        return in_turn(runs[: counted or None]).rated(f"BLEU {max(history):.2f}", bleu_by_round=history)

    def _optimise(self, rounds: int, weights: Sequence[float], seed: int) -> Result:
        self.bench.write(f"{self.folder}/start", [f"{name}= {w}" for name, w in zip(NAMES, weights, strict=True)])
        lists = [f"--ffile {number}.features --scfile {number}.scores" for number in range(rounds)]
        return self.bench.run(
            f"cd {self.folder}; extractor --sctype BLEU {lists[-1]} -r dev.ref -n nbest; "
            f"kbmira -J 20 -r {seed} --dense-init start {' '.join(lists)} -o proposal"
        )


def fast_align(joined: str, symmetrisation: str) -> str:
    """Each direction uses every core."""
    return (
        f"fast_align -i {joined} -d -o -v > forward.links; fast_align -i {joined} -d -o -v -r > reverse.links; "
        f"atools -i forward.links -j reverse.links -c {symmetrisation}"
    )


def scored_lines(bench: Bench, name: str) -> list[tuple[float, str]]:
    """What Moses2 prints with -output-hypo-score."""
    return [(float(score), text) for score, _, text in (line.partition(" ") for line in bench.lines(name))]


def select_experiment(bench: Bench) -> Result:
    """Four legs trained and tuned, each tested on its own, both cascades, and the better-scoring line of the two."""
    runs, rivals = [], []
    for pivot in ("en", "es"):
        first = System(bench, "fr", pivot, tuple(leg for leg in corpora.LEGS if pivot in leg))
        second = System(bench, pivot, "de", tuple(leg for leg in corpora.LEGS if "de" in leg))
        runs += [first.trained(), first.tuned(), second.trained(), second.tuned()]
        source, middle = (corpora.europarl(bench, f"test.{language}") for language in ("fr", pivot))
        runs.append(bench.timed(f"{second.translator('tuned.ini', 1000)} < {middle} > moses.leg"))
        cascade = f"{tokenise('fr')} | {first.decoder('tuned.ini', 1000)} | {second.decoder('tuned.ini', 1000)}"
        runs.append(bench.timed(f"({cascade} -output-hypo-score) < {source} > moses.cascade"))
        rivals.append(scored_lines(bench, "moses.cascade"))
    bench.write("moses.selected", [max(lines)[1] for lines in zip(*rivals, strict=True)])
    runs.append(bench.run("detokenizer.perl -q -l de < moses.selected > moses.text"))
    return in_turn(runs).rated(bench.bleu(corpora.europarl(bench, "test.de"), "moses.text"))
