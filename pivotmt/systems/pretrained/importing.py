"""A pretrained model, from the Hugging Face Hub or a folder, as a pivotmt model."""

import contextlib
import hashlib
import json
import logging
import os
import pickle
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml

from pivotmt.errors import InputError, out_of_memory
from pivotmt.systems.pretrained.families import FAMILIES, Description, is_text
from pivotmt.systems.pretrained.leg import Pretrained
from pivotmt.systems.pretrained.network import SOURCE_SPLITTER, TARGET_SPLITTER, VOCABULARY, Network, require_extra
from pivotmt.systems.pretrained.omissions import learn_sure_words
from pivotmt.tensors.workers import choose_device
from pivotmt.text.files import expanded

logger = logging.getLogger(__name__)

_SPLITTERS = ("source.spm", "spiece.model", "sentencepiece.bpe.model", "tokenizer.json")  # the first found is used
_SMALL_FILES = (
    *_SPLITTERS,
    *("target.spm", "vocab.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("config.json", "README.md"),
)
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the first found is used
_COMPUTED = ("embed_positions.weight", "final_logits_bias")  # sines and zeros, which a file may leave out
_TRAINED_LENGTH = 512  # in subwords; beyond it the families' quality is unknown
_MARKS = 16  # room for a prompt and the end mark


def import_neural(
    name_or_folder: str | os.PathLike[str],
    source: str,
    target: str,
    *,
    revision: str | None = None,
    device: str | torch.device = "auto",
) -> Pretrained:
    """One direction of a Marian, NLLB, M2M-100 or T5 model, in 8 bits.

    The model is named as on the Hugging Face Hub, where `revision` picks a branch, tag or commit, or lies in a folder.
    """
    network = read_network(name_or_folder, source, target, revision=revision, device=device)
    directions = (own for own in [(source, target), (target, source)] if network.translates(*own))
    return Pretrained(source, target, network, None, {own[0]: learn_sure_words(network, own) for own in directions})


def read_network(
    name_or_folder: str | os.PathLike[str],
    source: str,
    target: str,
    *,
    revision: str | None = None,
    precision: str = "int8",
    device: str | torch.device = "auto",
) -> Network:
    """Convert a model. Its weights are downloaded only once it is known to have the given direction."""
    require_extra("importing a pretrained model", "ctranslate2", "transformers")
    place, name, folder = choose_device(device), str(name_or_folder), expanded(name_or_folder)
    is_local = folder.exists() or not isinstance(name_or_folder, str) or name.startswith(("/", ".", "~"))
    with _reported(name):
        if is_local and revision:
            raise InputError("a folder has no revisions", "leave the revision out")
        if not is_local:
            folder = _download(name, revision, _SMALL_FILES)
        own_name = folder.resolve().name if is_local else name  # a path would tell of the user's machine
        with _quiet():
            model, tokenizer = _described(folder, own_name)
        family = FAMILIES[model.config["model_type"]](model, source, target)
        family.words(source, target)
        for pattern in _WEIGHTS:
            if not is_local:
                _download(name, folder.name, [pattern, f"{pattern}.index.json"])
            if weights := sorted(folder.glob(pattern)):
                break
        else:
            raise InputError("it has no weights", "it needs model.safetensors or pytorch_model.bin")
        with _quiet():
            files = _converted(folder, tokenizer, precision) | _splitters(folder)
    origin = {"name": own_name, "revision": _digest(weights) if is_local else folder.name, "licence": _licence(folder)}
    positions = model.config.get("max_position_embeddings", 2 * _TRAINED_LENGTH)  # T5 has no limit of its own
    return Network(
        {file: torch.frombuffer(bytearray(content), dtype=torch.uint8).to(place) for file, content in files.items()},
        family,
        origin,
        [token for token in json.loads(files[VOCABULARY]) if not is_text(token)],
        min(positions, _TRAINED_LENGTH) - _MARKS,
        positions,
        precision,
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


@contextlib.contextmanager
def _reported(name: str) -> Iterator[None]:
    """Name the model in errors. The libraries raise all kinds, even plain Exception, for a file that is damaged."""
    try:
        yield
    except InputError as error:
        error.place = name
        raise
    except Exception as error:
        if out_of_memory(error):
            raise
        raise InputError(f"cannot read the model ({_first_line(error)})", place=name) from error


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Hide transformers' bars and advice, which are about ways of running a model that we do not use."""
    from transformers.utils import logging as theirs

    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.callback(theirs.set_verbosity, theirs.get_verbosity())
        if theirs.is_progress_bar_enabled():
            stack.callback(theirs.enable_progress_bar)
        theirs.set_verbosity_error()
        theirs.disable_progress_bar()
        yield


def _download(name: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """The folder in the Hub's cache, which is named after the commit."""
    import huggingface_hub.utils

    shown = sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)
    try:
        with contextlib.nullcontext() if shown else huggingface_hub.utils.disable_progress_bars():
            return Path(huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=list(patterns)))
    except Exception as error:  # the client passes on those of whichever HTTP library it uses
        raise InputError(
            f"it is no folder, and downloading it from the Hugging Face Hub failed ({_first_line(error)})",
            "check the name, the revision and the connection, and set HF_TOKEN if the model needs a login",
        ) from error


def _described(folder: Path, name: str) -> tuple[Description, Any]:
    """What the small files say, and transformers' tokenizer."""

    def text(file: str) -> str:
        return (folder / file).read_text("utf-8-sig", errors="replace") if (folder / file).is_file() else ""

    if not (folder / "config.json").is_file():
        raise InputError("it has no config.json", "give a model's name, or a folder that transformers saved")
    config, settings = json.loads(text("config.json")), json.loads(text("tokenizer_config.json") or "{}")
    if (kind := config.get("model_type")) not in FAMILIES:
        cause = f"its architecture, {kind}, is not supported" if kind else "its config.json names no architecture"
        raise InputError(cause, "give a Marian, NLLB, M2M-100 or T5 model as transformers saves it")
    if settings.get("separate_vocabs"):
        raise InputError("Marian models with a vocabulary for each side are not supported")
    if not _splitters(folder):
        raise InputError("it has no tokenizer", f"it needs one of {', '.join(_SPLITTERS)}")
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    return Description(name, config, settings, text("README.md"), list(tokenizer.get_vocab())), tokenizer


def _splitters(folder: Path) -> dict[str, bytes]:
    choices = {SOURCE_SPLITTER: _SPLITTERS, TARGET_SPLITTER: ("target.spm",)}
    found = {side: [folder / name for name in names if (folder / name).is_file()] for side, names in choices.items()}
    return {side: paths[0].read_bytes() for side, paths in found.items() if paths}


def _converted(folder: Path, tokenizer: Any, precision: str) -> dict[str, bytes]:
    """CTranslate2's files for the model in a folder."""
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return tokenizer

        def load_model(self, kind: Any, path: str, **options: Any) -> Any:
            # A config could name an attention kernel on the Hub, and a pickle could hold code.
            options |= {"dtype": torch.float32, "attn_implementation": "eager", "weights_only": True}
            try:
                model, report = kind.from_pretrained(path, output_loading_info=True, **options)
            except pickle.UnpicklingError as error:  # whose advice is to load it unsafely
                raise InputError("its pytorch_model.bin is damaged or holds more than weights") from error
            if missing := sorted(key for key in report["missing_keys"] if not key.endswith(_COMPUTED)):
                raise InputError(f"its weights lack {missing[0]}")  # transformers would make it up
            return model

        def _load(self) -> Any:
            spec = super()._load()
            # Attention follows word links best in the mean of the last layer but one (Garg et al., 2019).
            spec.decoder.alignment_layer = np.int16(max(len(spec.decoder.layer) - 2, 0))
            spec.decoder.alignment_heads = np.int16(spec.decoder.num_heads)
            return spec

    with tempfile.TemporaryDirectory() as scratch, torch.device("cpu"):
        Converter(str(folder)).convert(scratch, quantization=precision, force=True)
        return {path.name: path.read_bytes() for path in sorted(Path(scratch).iterdir())}


def _licence(folder: Path) -> str:
    """The licence that the model's card names."""
    import huggingface_hub

    try:
        card = huggingface_hub.metadata_load(folder / "README.md") or {}
    except (OSError, ValueError, yaml.YAMLError):
        card = {}
    named = card.get("license_name") or card.get("license") or "not stated"
    return ", ".join(map(str, named)) if isinstance(named, list) else str(named)


def _digest(weights: Sequence[Path]) -> str:
    """What stands for the revision of a folder."""
    digest = hashlib.sha256()
    for path in weights:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return f"sha256:{digest.hexdigest()}"
