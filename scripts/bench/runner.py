"""Running and measuring commands."""

import contextlib
import dataclasses
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

HERE = Path(__file__).absolute().parent
PYTHON = shlex.quote(sys.executable)


class Skip(Exception):
    """Something that a row needs is not there."""


class Failure(Exception):
    """A command failed."""


@dataclass(frozen=True)
class Result:
    seconds: float | None = None
    megabytes: float | None = None
    quality: str = ""
    details: dict[str, Any] = field(default_factory=dict)  # only for the JSON file

    def rated(self, quality: str, **details: Any) -> "Result":
        return dataclasses.replace(self, quality=quality, details=self.details | details)


@dataclass(frozen=True)
class Row:
    work: str
    ours: Result
    peer_name: str = ""
    peer: Result | None = None

    @property
    def ratio(self) -> float | None:
        return self.peer.seconds / self.ours.seconds if self.peer and self.peer.seconds and self.ours.seconds else None


def in_turn(results: Sequence[Result]) -> Result:
    """Of commands that ran one after another."""
    return Result(sum(result.seconds or 0 for result in results), max(result.megabytes or 0 for result in results))


@dataclass(eq=False)
class Bench:
    """Commands run in the work folder and name their files relative to it, so they need no quoting."""

    data: Path
    work: Path
    threads: int
    repeat: int
    device: str
    quick: bool
    peers: bool
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            print(text, file=sys.stderr, flush=True)

    def has(self, peer: str, *programs: str) -> bool:
        missing = [program for program in programs if not shutil.which(program)]
        if self.peers and missing:
            self.note(f"{peer} was skipped: PATH lacks {', '.join(missing)}")
        return self.peers and not missing

    def read(self, name: str) -> str:
        return (self.work / name).read_bytes().decode()

    def lines(self, name: str) -> list[str]:
        return self.read(name).split("\n")[:-1]

    def write(self, name: str, lines: Sequence[str]) -> None:
        (self.work / name).write_bytes("".join(line + "\n" for line in lines).encode())

    def run(self, command: str, *, sampled: bool = False) -> Result:
        """Once, into last.out and last.log. `sampled` counts its children's memory too, and spoils its time."""
        print(f"   {command}", file=sys.stderr, flush=True)
        packages = os.pathsep.join(filter(None, [str(HERE.parent.parent), os.environ.get("PYTHONPATH")]))
        environment = os.environ | {"LC_ALL": "C", "OMP_NUM_THREADS": str(self.threads), "PYTHONPATH": packages}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled already
        Path("/proc/self/clear_refs").write_text("5")  # or the child would inherit our own peak as its least
        with (self.work / "last.out").open("wb") as output, (self.work / "last.log").open("wb") as log:
            began = time.perf_counter()
            shell = ["bash", "-eo", "pipefail", "-c", command]
            child = subprocess.Popen(
                shell, cwd=self.work, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=log
            )
            together = _peak_together(child.pid) if sampled else 0
            _, child.returncode, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - began
        if child.returncode:
            complaint = (self.work / "last.log").read_text("utf-8", "replace").strip().splitlines()[-2:]
            raise Failure(f"`{command}` ended with: {' '.join(complaint)}")
        return Result(seconds, max(usage.ru_maxrss, together) / 1024, details={"command": command})

    def timed(self, command: str, *, output: str = "") -> Result:
        """The median of the repeats. `output` is a folder to remove before each."""
        results = []
        for _ in range(self.repeat):
            if output:
                shutil.rmtree(self.work / output, ignore_errors=True)
            results.append(self.run(command))
        seconds = [result.seconds or 0 for result in results]
        return Result(statistics.median(seconds), in_turn(results).megabytes, "", {"command": command, "runs": seconds})

    def ours(self, arguments: str) -> str:
        return f"{PYTHON} -m pivotmt {arguments} --threads {self.threads} --device {shlex.quote(self.device)} --quiet"

    def probe(self, name: str, *arguments: Any) -> Any:
        """What a function of probe.py returns, run in a process of its own."""
        words = [str(HERE / "probe.py"), self.device, name, json.dumps(arguments)]
        self.run(f"{PYTHON} {shlex.join(words)}")
        return json.loads(self.read("last.out"))

    def bleu(self, reference: str, translation: str) -> str:
        """sacreBLEU on detokenised text, ignoring case."""
        self.run(f"{PYTHON} -m sacrebleu {reference} -i {translation} --lowercase --score-only --width 2 --force")
        return f"BLEU {self.read('last.out').strip()}"


def _peak_together(pid: int) -> int:
    """The most kilobytes that a process holds until it ends, with the pages that its children have for themselves."""
    parent, peak = psutil.Process(pid), 0
    while parent.status() != psutil.STATUS_ZOMBIE:
        with contextlib.suppress(psutil.Error):
            own = sum(child.memory_full_info().uss for child in parent.children(recursive=True))
            peak = max(peak, parent.memory_info().rss + own)
        time.sleep(0.02)
    return peak // 1024
