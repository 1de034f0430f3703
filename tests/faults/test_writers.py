"""Each command that writes is killed, interrupted or given a full disk, and then run again."""

import json
import random
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
import torch

from pivotmt import storage
from pivotmt.cli.main import run_command
from pivotmt.storage.manifest import OWN_FILE
from tests.experiment import toy
from tests.faults import children

QUICK = {"train": toy.TRAINING, "tune": toy.TUNING, "run": toy.QUICK, "lm": ["lm.order=2"]}
DRAFT = re.compile(r"\.pivotmt-[0-9a-f]{16}\.tmp")
# The command, whose output is under out/, and what is different in the run that made the earlier output.
COMMANDS = {
    "train": ("train --src fr --tgt en --corpus fr {} --no-tune -o out/model", "en", "de"),
    "pivot": ("pivot --path fr-en {} --strategy cascade -o out/model", "en-de", "en-es"),
    "tune": ("tune {} --dev dev.fr dev.en -o out/model", "fr-en", "fr-de"),
    "translate": ("translate {} fr -o out/text.gz", "fr-en", "fr-de"),
    "align": ("align fr {} --save out/model -o out/links", "en", "shuffled"),
    "lm": ("lm train {} -o out/model --arpa out/lm.arpa", "en", "de"),
    "classes": ("classes {} -c 4 -o out/classes", "en", "de"),
    "prepare": ("prepare {} --src fr --tgt en -o out/corpus", "fr en", "dev.fr dev.en"),
    "import": ("import {}/moses.ini -o out/model", "moses-fr-en", "moses-fr-de"),
    "export": ("export {} --moses out/system", "fr-en", "fr-de"),
    "lean": ("export {} --lean out/model", "fr-en", "fr-de"),
    "run": ("run data.root={} out=out/run cache=out/cache source=fr target=en pivots=[] decoder=fast", "new", "old"),
}


def quick(line):
    return [*line.split(), *(word for setting in QUICK.get(line.split()[0], ()) for word in ("--set", setting))]


def succeed(line):
    assert run_command([*quick(line), "--device", "cpu", "--quiet"]) == 0


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    home = tmp_path_factory.mktemp("inputs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        for language in toy.WORDS:
            toy.write(home / language, toy.sentences(language, 40, 0))
            toy.write(home / f"dev.{language}", toy.sentences(language, 5, 1))
        toy.write(home / "shuffled", [" ".join(line.split()[::-1]) for line in toy.sentences("en", 40, 0)])
        for seed, root in enumerate([home / "old", home / "new"]):
            root.mkdir()
            for language in ("fr", "en"):
                toy.write(root / f"train.fr-en.{language}", toy.sentences(language, 40, seed))
                for name in ("dev", "test"):
                    toy.write(root / f"{name}.{language}", toy.sentences(language, 4, f"{name}{seed}"))
        for source, target in (("fr", "en"), ("fr", "de"), ("en", "de"), ("en", "es")):
            succeed(f"train --src {source} --tgt {target} --corpus {source} {target} --no-tune -o {source}-{target}")
        for pair in ("fr-en", "fr-de"):
            succeed(f"export {pair} --moses moses-{pair}")
    return home


def without_times(value):
    if isinstance(value, dict):
        return {key: without_times(item) for key, item in value.items() if key not in ("seconds", "checksum")}
    return list(map(without_times, value)) if isinstance(value, list) else value


def without_ids(text):
    return re.sub(r"\.[0-9a-f]{16}\.safetensors", "", text)


def outputs():
    """What a user would find in out/: each file, and for a model its checked manifest."""
    found = {}
    for path in sorted(Path("out").rglob("*")):
        hidden = {"cache", "exports"} & {*path.parts} or any(
            DRAFT.fullmatch(part) or OWN_FILE.fullmatch(part) for part in path.parts
        )
        if hidden or path.is_dir() or path.name in ("results.json", "report.html") or path.suffix == ".lock":
            continue
        found[str(path)] = path.read_bytes()
        if path.name == storage.MANIFEST:
            storage.verify(path.parent)
            found[str(path)] = without_ids(json.dumps(without_times(json.loads(found[str(path)]))))
    return found


def names():
    return sorted(without_ids(str(path)) for path in Path("out").rglob("*") if path.suffix != ".lock")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_earlier_output_is_whole_and_a_rerun_ends_as_an_unbroken_run(name, inputs, tmp_path, monkeypatch, effort):
    line, new, old = COMMANDS[name]
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "home"))
    Path("out").mkdir()
    succeed(line.format(old))
    before, arguments = outputs(), quick(line.format(new))
    shutil.copytree("out", "earlier")

    counted = children.command(arguments, lambda: children.on_each_change(lambda n: print(n, file=sys.stderr)))
    assert counted.status == 0, counted.err
    changes = len(re.findall(r"^\d+$", counted.err, re.MULTILINE))
    after, listing = outputs(), names()
    assert after != before
    # Of the files that every run writes anew: a model may get its tensors as links.
    largest = max(Path(path).stat().st_size for path in after)

    chance = random.Random(name)
    faults = [
        *((children.killed_at(n), -signal.SIGKILL) for n in chance.sample(range(changes), min(effort, changes))),
        *((children.disk_full_at(chance.randrange(largest - 50)), 2) for _ in range(1 + effort // 8)),
        *((children.disk_full_at(chance.randrange(largest - 50), True), -signal.SIGXFSZ) for _ in range(effort // 8)),
        *((children.killed_at(chance.randrange(changes), signal.SIGINT), 130) for _ in range(effort // 8)),
    ]
    for fault, status in faults:
        shutil.rmtree("out")
        shutil.copytree("earlier", "out")
        outcome = children.command(arguments, fault)
        assert outcome.status == status, outcome.err
        if status == 2:
            assert re.search(r"^pivotmt: error: .*out/.*File too large.*\n\Z", outcome.err, re.MULTILINE), outcome.err
        left = outputs()
        if name in ("prepare", "export"):  # files that must match are never of two runs
            assert left.items() <= before.items() or left.items() <= after.items()
            assert status != 2 or left == before
            assert "out/system/moses.ini" not in left or left in (before, after)
        else:
            assert left.keys() >= before.keys() & after.keys()
            assert all(content in (before.get(path), after.get(path)) for path, content in left.items())
        succeed(line.format(new))
        assert (outputs(), names()) == (after, listing)


def test_running_out_of_memory_takes_one_line(inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    for allocate in (lambda *_, **__: torch.ones(1 << 32, device="cpu"), lambda *_, **__: bytearray(1 << 34)):
        monkeypatch.setattr("pivotmt.lm.text_model.estimate", allocate)
        outcome = children.command(["lm", "train", "en", "-o", "lm"], lambda: children.limit_memory(500))
        assert outcome.status == 2
        assert re.fullmatch(r"pivotmt: error: out of memory; .*\n", outcome.err)
