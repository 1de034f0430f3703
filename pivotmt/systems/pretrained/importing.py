"""A pretrained model, from the Hugging Face Hub or a folder, as a pivotmt model."""

import json
import logging
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import torch

from pivotmt.systems.pretrained.families import family_of
from pivotmt.systems.pretrained.network import SOURCE_SPLITTER, VOCABULARY, Network, require

logger = logging.getLogger(__name__)

_ARCHITECTURES = ("marian", "m2m_100", "t5")
_SPLITTERS = ("source.spm", "spiece.model", "sentencepiece.bpe.model", "tokenizer.json")  # the first found is used
_SMALL_FILES = (
    *_SPLITTERS,
    *("target.spm", "vocab.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("config.json", "README.md"),
)
_NOT_TEXT = re.compile(
    r"</?s>|<(unk|pad|mask|extra_id_\d+|2[\w-]+)>|>>\w+<<|__\w+__|[a-z]{3}_[A-Z][a-z]{3}|madeupword\d+"
)
_TRAINED_LENGTH = 512  # every family was trained on at most this many subwords
_MARKS = 16  # room for a prompt and the end mark


def read_network(
    name_or_folder: str | os.PathLike[str],
    source: str,
    target: str,
    *,
    revision: str | None = None,
    precision: str = "int8",
    device: torch.device | None = None,
) -> Network:
    """Convert a model that has the given direction."""
    require("importing a pretrained model", "ctranslate2", "transformers")
    import huggingface_hub

    name = str(name_or_folder)
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = Path(
            huggingface_hub.snapshot_download(
                name, revision=revision, allow_patterns=[*_SMALL_FILES, "model.safetensors"]
            )
        )
    config = json.loads((folder / "config.json").read_bytes())
    files = _converted(folder, precision)
    tokens = json.loads(files[VOCABULARY])
    family = family_of(config, {}, tokens, name)
    family.words(source, target)
    files[SOURCE_SPLITTER] = next(folder / file for file in _SPLITTERS if (folder / file).exists()).read_bytes()
    positions = config.get("max_position_embeddings", 2 * _TRAINED_LENGTH)
    return Network(
        {file: torch.frombuffer(bytearray(content), dtype=torch.uint8).to(device) for file, content in files.items()},
        family,
        {
            "name": name,
            "revision": folder.name,
            "licence": huggingface_hub.metadata_load(folder / "README.md")["license"]
            if (folder / "README.md").exists()
            else "not stated",
        },
        [token for token in tokens if _NOT_TEXT.fullmatch(token)],
        min(positions, _TRAINED_LENGTH) - _MARKS,
        positions,
        precision,
    )


def _converted(folder: Path, precision: str) -> dict[str, bytes]:
    """CTranslate2's files for the model in a folder."""
    import numpy as np
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def _load(self) -> Any:
            spec = super()._load()
            # Attention follows word links best in the mean of the last layer but one (Garg et al., 2019).
            spec.decoder.alignment_layer = np.int16(max(len(spec.decoder.layer) - 2, 0))
            spec.decoder.alignment_heads = np.int16(spec.decoder.num_heads)
            return spec

    with tempfile.TemporaryDirectory() as scratch:
        Converter(str(folder)).convert(scratch, quantization=precision, force=True)
        return {path.name: path.read_bytes() for path in sorted(Path(scratch).iterdir())}
