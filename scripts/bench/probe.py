"""Measurements from inside one process. Usage: probe.py DEVICE FUNCTION JSON_ARGUMENTS; prints the result as JSON."""

import dataclasses
import functools
import json
import platform
import re
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import pivotmt
from pivotmt.cli import process
from pivotmt.lm import TextLanguageModel
from pivotmt.settings import build, group_settings, load_config
from pivotmt.settings.beam import Beam
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.tensors.workers import choose_device
from pivotmt.text.files import read_lines, write_lines
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings

MOST_LATENCY_SENTENCES = 40
BATCH, SHORT, LONG = 16, 10, 30  # sentences, and their two lengths, for counting operations
# On CUDA these wait for the device, to learn a value or the size of their result, or to copy from the host.
WAITING_OPERATIONS = """
    item _local_scalar_dense is_nonzero equal nonzero nonzero_numpy argwhere masked_select bincount
    _unique _unique2 unique_dim unique_consecutive
"""
WAITING_FUNCTIONS = (torch.Tensor.tolist, torch.Tensor.cpu, torch.Tensor.new_tensor, torch.tensor)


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


def mean_scores(device: torch.device, folder: str, text: str, tokenized: bool, beams: list[dict]) -> list[float]:
    model, lines = pivotmt.load(folder, str(device)), read_lines(text)
    settings = (build(Beam, load_config(beam)["decoder"], "decoder") for beam in beams)
    results = (model.translate_in_detail(lines, beam, tokenized=tokenized) for beam in settings)
    return [statistics.fmean(translation.score for translation in result) for result in results]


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
        sources = splitter.encode([f"translate English to German: {line}" for line in lines], str, add_eos=True)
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


@dataclasses.dataclass
class _Tally:
    operations: Counter[str] = dataclasses.field(default_factory=Counter)
    synchronisations: Counter[str] = dataclasses.field(default_factory=Counter)


class _CountOperations(TorchDispatchMode):
    """Views launch nothing, so they are not counted."""

    def __init__(self, tally: _Tally) -> None:
        super().__init__()
        self.tally = tally

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = function.overloadpacket.__name__, kwargs or {}
        result = function(*args, **kwargs)
        if not (function.is_view and _shares_memory(args[0], result)):
            self.tally.operations[name] += 1
        by_mask = name.startswith("index") and isinstance(args[1], list | tuple) and any(map(_is_mask, args[1]))
        unsized = name == "repeat_interleave" and kwargs.get("output_size") is None
        if by_mask or (unsized and not isinstance(args[1 % len(args)], int)) or name in WAITING_OPERATIONS.split():
            self.tally.synchronisations[name] += 1
        return result


class _CountTransfers(TorchFunctionMode):
    """On the CPU these never reach the dispatcher."""

    def __init__(self, tally: _Tally) -> None:
        super().__init__()
        self.tally = tally

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in WAITING_FUNCTIONS:
            self.tally.synchronisations[function.__name__] += 1
        return function(*args, **(kwargs or {}))


def _is_mask(index: Any) -> bool:
    return isinstance(index, torch.Tensor) and index.dtype == torch.bool


def _shares_memory(source: torch.Tensor, result: Any) -> bool:
    """`to`, `reshape` and `contiguous` may or may not copy."""
    return not isinstance(result, torch.Tensor) or source.untyped_storage() is result.untyped_storage()


def operations(device: torch.device, folder: str, text: str, names: list[str]) -> dict[str, Any]:
    """A step covers one more word, so its cost is what a batch of long sentences takes beyond one of short ones."""
    torch.set_num_threads(1)  # a mode sees only its own thread
    model = pivotmt.load(folder, str(device))
    assert isinstance(model, PhraseBased)
    sentences = [tokens for tokens in map(model.processing.source.tokenize, read_lines(text)) if len(tokens) >= LONG]

    def tally(length: int, preset: str) -> dict[str, Counter[str]]:
        lines, counts = [" ".join(tokens[:length]) for tokens in sentences[:BATCH]], _Tally()
        model.translate(lines, preset, tokenized=True)  # fills every cache
        with _CountTransfers(counts), _CountOperations(counts):
            model.translate(lines, preset, tokenized=True)
        return vars(counts)

    def each_step(short: dict[str, Counter[str]], long: dict[str, Counter[str]]) -> dict[str, dict[str, float]]:
        more = {kind: (long[kind] - short[kind]).most_common() for kind in long}
        return {kind: {name: count / (LONG - SHORT) for name, count in counts} for kind, counts in more.items()}

    return {name: each_step(tally(SHORT, name), tally(LONG, name)) for name in names}


if __name__ == "__main__":
    process.prepare()  # as the commands do
    print(json.dumps(globals()[sys.argv[2]](choose_device(sys.argv[1]), *json.loads(sys.argv[3]))))
