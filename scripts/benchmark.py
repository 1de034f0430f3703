"""Time pivotmt beside whichever of its peers are on PATH, as whole processes on the same cores.

    python scripts/benchmark.py --data DIR --work DIR [--only ROW ...] [--threads N] [--device cuda] [--quick]

--data holds the folders americas, cebuano, europarl, europarl-extra, hansards, pud, software, textberg and usfm; bench/
names the files. Each result goes to standard output as soon as it is known, and results.json, results.md and
decoders.svg to the work folder.
Any row runs alone, and replaces only its own earlier results there. Moses' trained and tuned systems stay there too,
and are used again with the times that they took; delete peers/ to measure them afresh.

A time is the median of --repeat runs. Memory is the peak resident size of a command's largest process;
the row `footprint` adds up all that translate.
"""

import argparse
import os
import sys
from pathlib import Path

from bench import (
    bulk,
    catalogues,
    choosing,
    confidence,
    decoding,
    devices,
    documents,
    facts,
    learning,
    memory,
    pretrained,
    report,
    scale,
    sentences,
    serving,
    spans,
    teaching,
    training,
    usage,
)
from bench.runner import Bench, Failure, Skip

ROWS = {
    "align": training.align,
    "train": training.train,
    "tune": training.tune,
    "decode": decoding.equal_score,
    "raw": decoding.raw_text,
    "lm": training.estimate_lm,
    "queries": training.query_lm,
    "split": sentences.split,
    "sentalign": sentences.sentalign,
    "documents": documents.trained_from_documents,
    "catalogues": catalogues.catalogues,
    "spans": spans.landing,
    "cebuano": training.cebuano,
    "americas": training.americas,
    "americas-domain": training.americas_with_domain,
    "genesis": learning.genesis,
    "learning": learning.speed,
    "experiment": training.experiment,
    "neural": pretrained.neural_leg,
    "teaching": teaching.teaching,
    "choosing": choosing.europarl,
    "choosing-messages": choosing.messages,
    "presets": usage.presets,
    "latency": usage.latency,
    "footprint": usage.footprint,
    "completion": usage.completion,
    "launches": devices.launches,
    "generated": devices.generated,
    "serving": serving.serving,
    "folder": bulk.folder,
    "word": bulk.word_files,
    "pipe": bulk.pipe,
    "memory": memory.memory,
    "facts": facts.facts,
    "confidence": confidence.confidence,
    "casing": bulk.casing,
    "scale": scale.scale,
    "commands": usage.commands,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, metavar="DIR", help="the folder of corpora; only `generated` needs none")
    parser.add_argument("--work", type=Path, default=Path("runs/benchmark"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--threads", type=int, default=2, metavar="N", help="cores for either side (default: 2)")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="runs of each timed command (default: 1)")
    parser.add_argument("--device", default="cpu", help="cpu (default), cuda, cuda:N or, for `generated`, simulated")
    parser.add_argument("--quick", action="store_true", help="use small cuts of the data, to try the script")
    parser.add_argument("--no-peers", action="store_true", help="run only pivotmt")
    arguments = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    if not 1 <= arguments.threads <= cores or arguments.repeat < 1:
        parser.error(f"--threads must be from 1 to {cores}, and --repeat at least 1")
    if arguments.data is None and arguments.only != ["generated"]:
        parser.error("give --data")
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"there is no folder {arguments.data}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])  # every child inherits this
    work = arguments.work.absolute() / ("quick" if arguments.quick else "full")
    work.mkdir(parents=True, exist_ok=True)
    shared = {name: getattr(arguments, name) for name in ("threads", "repeat", "device", "quick")}
    bench = Bench((arguments.data or work).absolute(), work, peers=not arguments.no_peers, **shared)
    try:
        machine = bench.probe("machine")
    except Failure as failure:
        sys.exit(f"pivotmt does not start: {failure}")
    rows, failed = report.earlier_rows(bench, machine), False
    print(*report.heading(bench, machine), sep="\n", flush=True)
    for name in arguments.only:
        print(f"== {name}", file=sys.stderr, flush=True)
        rows[name], bench.notes = [], [note for note in bench.notes if not note.startswith(f"{name}: ")]
        try:
            for row in ROWS[name](bench):
                print(report.line(row), flush=True)
                rows[name].append(row)
                report.save(bench, machine, rows)
        except Skip as reason:
            bench.note(f"{name}: skipped, as {reason}")
        except Exception as failure:  # the other rows can still run
            bench.note(f"{name}: FAILED: {failure if isinstance(failure, Failure) else repr(failure)}")
            failed = True
        report.save(bench, machine, rows)
    print(*report.footnotes(bench), sep="\n")
    print(f"The results are in {work}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
