"""Measurements from inside one process. Usage: probe.py DEVICE FUNCTION JSON_ARGUMENTS; prints the result as JSON."""

import contextlib
import functools
import importlib
import json
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import pivotmt
from pivotmt.cli import process
from pivotmt.cli.main import run_command
from pivotmt.lm import TextLanguageModel
from pivotmt.settings import build, group_settings, load_config
from pivotmt.settings.beam import Beam
from pivotmt.tensors.workers import choose_device
from pivotmt.text.files import read_lines, write_lines
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings

MOST_LATENCY_SENTENCES = 40
SIMULATED = "simulated"  # a name for DEVICE


def _seconds(device: torch.device, work: Callable[..., Any], *arguments: Any) -> float:
    began = time.perf_counter()
    work(*arguments)
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter() - began


def machine(device: torch.device) -> dict[str, str]:
    names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    facts = {"processor": names[0].partition(": ")[2] if names else platform.machine()}
    facts |= {"GPU": torch.cuda.get_device_name(device)} if device.type == "cuda" else {}
    return facts | {"Python": platform.python_version(), "torch": torch.__version__}


def tokenise(device: torch.device, sample: str, text: str, output: str) -> None:
    tokenizer = Tokenizer.learn(read_lines(sample), group_settings(TokenizerSettings, "tokenizer"))
    write_lines(output, filter(None, map(" ".join, tokenizer.encode(read_lines(text), device).tokens())))


def queries(device: torch.device, folder: str, text: str, repeat: int) -> list[float]:
    """The first pass only brings the mapped model into memory, which KenLM does as it loads."""
    lm = TextLanguageModel.load(folder, tokenized=True, device=device)
    ids = lm.encode(read_lines(text))
    return [_seconds(device, lm.model.score, ids) for _ in range(1 + repeat)][1:]


def mean_scores(
    device: torch.device, folder: str, text: str, tokenized: bool, beams: list[dict], enough: float
) -> list[float]:
    """Of each beam, up to the first whose score is enough."""
    model, lines, scores = pivotmt.load(folder, str(device)), read_lines(text), []
    for beam in beams:
        settings = build(Beam, load_config(beam)["decoder"], "decoder")
        found = model.translate_in_detail(lines, settings, tokenized=tokenized)
        scores.append(statistics.fmean(translation.score for translation in found))
        if scores[-1] >= enough:
            break
    return scores


def presets(device: torch.device, folder: str, text: str, names: list[str], repeat: int) -> dict[str, float]:
    """Leaves each preset's translation in PRESET.text."""
    model, lines = pivotmt.load(folder, str(device)), read_lines(text)
    seconds = {}
    for name in names:
        write_lines(f"{name}.text", model.translate(lines, name))
        seconds[name] = statistics.median(_seconds(device, model.translate, lines, name) for _ in range(repeat))
    return seconds


def loaded_translation(device: torch.device, folder: str, text: str, output: str) -> float:
    model, lines = pivotmt.load(folder, str(device)), read_lines(text)
    model.translate(["Warm up."])
    return _seconds(device, lambda: write_lines(output, model.translate(lines)))


def bare_network(device: torch.device, folder: str, text: str, output: str) -> float:
    """CTranslate2 and SentencePiece alone, on an imported T5's files, with our batch size."""
    import ctranslate2
    import sentencepiece

    files = {name: data.cpu().numpy().tobytes() for name, data in pivotmt.load(folder, "cpu").network.files.items()}
    splitter, lines = sentencepiece.SentencePieceProcessor(model_proto=files["source.splitter"]), read_lines(text)
    threads = {"inter_threads": torch.get_num_threads(), "intra_threads": 1}
    runtime = ctranslate2.Translator("t5", device.type, compute_type="int8", files=files, **threads)

    def translate() -> None:
        sources = splitter.encode(
            [f"translate English to German: {line}" for line in lines], out_type=str, add_eos=True
        )
        results = runtime.translate_batch(sources, beam_size=1, max_batch_size=1024, batch_type="tokens")
        write_lines(output, [splitter.decode(each.hypotheses[0]) for each in results])

    return _seconds(device, translate)


def latency(device: torch.device, folder: str, text: str, words: int) -> list[float]:
    """Each sentence is new to the process. The first warms it up."""
    model = pivotmt.load(folder, str(device))
    lines = [line for line in dict.fromkeys(read_lines(text)) if len(line.split()) == words]
    return [_seconds(device, model.translate, [line]) for line in lines[: 1 + MOST_LATENCY_SENTENCES]][1:]


def completion(device: torch.device, folder: str, text: str, references: str, words: int, lines: int) -> dict[str, Any]:
    """CPU seconds on one thread with half of the reference typed, and the keys that some references take."""
    torch.set_num_threads(1)
    model, pairs = pivotmt.load(folder, str(device)), list(zip(read_lines(text), read_lines(references), strict=True))
    seconds = []
    for source, reference in [pair for pair in pairs if len(pair[0].split()) == words][: 1 + MOST_LATENCY_SENTENCES]:
        began = time.process_time()
        model.complete(source, reference[: len(reference) // 2])
        seconds.append(time.process_time() - began)
    typed = pairs[:lines]
    keys = sum(_keys(functools.partial(model.complete, source), reference) for source, reference in typed)
    return {"seconds": seconds[1:], "keys": keys, "characters": sum(len(reference) for _, reference in typed)}


def _keys(complete: Callable[[str], str], wanted: str) -> int:
    """The keys that a text takes on the page: one for a character, for the next word on offer, or for all of it."""
    typed, offered, keys = "", complete(""), 0
    while typed != wanted:
        offered = offered if offered.startswith(typed) else complete(typed)
        word = re.match(r"\W*\w*", offered[len(typed) :])[0]  # type: ignore[index]
        choices = wanted[: len(typed) + 1], typed + word, offered
        typed, keys = max(filter(wanted.startswith, choices), key=len), keys + 1
    return keys


def command(device: torch.device, arguments: list[str]) -> dict[str, Any]:
    """A command's seconds and, on the simulated device, its launches, waits and copies by package."""
    watch: contextlib.AbstractContextManager[dict] = contextlib.nullcontext({})
    if sys.argv[1] == SIMULATED:
        watch = importlib.import_module("tests.simulated.counting").counting()

    def run() -> None:
        if status := run_command([*arguments, "--device", str(device), "--quiet"]):
            sys.exit(status)

    torch.zeros(1, device=device)  # starts it
    with watch as counts:
        return {"seconds": _seconds(device, run), "counts": counts}


def _device(name: str) -> torch.device:
    if name == SIMULATED:
        importlib.import_module("tests.simulated.installing").install()
    return choose_device("cuda" if name == SIMULATED else name)


if __name__ == "__main__":
    process.prepare()  # as the commands do
    print(json.dumps(globals()[sys.argv[2]](_device(sys.argv[1]), *json.loads(sys.argv[3]))))
