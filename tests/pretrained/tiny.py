"""Tiny models of the real architectures, made offline. Their weights are random, so they write nonsense."""

import functools
import io
import json
import tempfile
from pathlib import Path

import sentencepiece
import torch

from pivotmt.systems.pretrained.importing import read_network

TEXT = [
    "translate English to German: the house is small, and the cat sleeps in the garden.",
    "translate English to French: we have 1234567890 books (and a dog)! Do you read them?",
    "Das Haus ist klein, und die Katze schläft im großen Garten; wir müssen Bücher hören.",
    "La maison est petite, et le chat dort déjà à côté de l'école.",
    'abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ - " % / +',
]
_HOME = tempfile.TemporaryDirectory()


def _splitter(path, lines=TEXT, **ids):
    """Write a SentencePiece model, and return its pieces."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines * 2),
        model_writer=model,
        vocab_size=150,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        num_threads=1,
        minloglevel=2,
        **ids,
    )
    path.write_bytes(model.getvalue())
    splitter = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [splitter.id_to_piece(number) for number in range(len(splitter))]


def _write(path, content):
    path.write_text(json.dumps(content))


def _t5(folder, pieces="", **config):
    from transformers import T5Config, T5ForConditionalGeneration

    tokens = _splitter(folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1, user_defined_symbols=pieces)
    _write(folder / "tokenizer_config.json", {"tokenizer_class": "T5Tokenizer", "extra_ids": 4})
    sizes = {"vocab_size": len(tokens) + 4, "d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 4}
    return T5ForConditionalGeneration(T5Config(**sizes, decoder_start_token_id=0, **config))


def _flan(folder):
    """Its tokenizer is in tokenizer.json alone, as transformers now saves it."""
    from transformers import AutoTokenizer

    model = _t5(folder, feed_forward_proj="gated-gelu", tie_word_embeddings=False)
    AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
    (folder / "spiece.model").unlink()
    return model


_LAYERS = {"d_model": 32, "max_position_embeddings": 128, "scale_embedding": True} | {
    f"{side}_{key}": value
    for side in ("encoder", "decoder")
    for key, value in {"layers": 2, "attention_heads": 4, "ffn_dim": 32}.items()
}


def _marian(folder, target, marks=()):
    from transformers import MarianConfig, MarianMTModel

    pieces = _splitter(folder / "source.spm")[3:] + _splitter(folder / "target.spm", TEXT[2:])[3:]
    tokens = ["</s>", "<unk>", *marks, *dict.fromkeys(pieces), "<pad>"]
    _write(folder / "vocab.json", {token: number for number, token in enumerate(tokens)})
    _write(folder / "tokenizer_config.json", {"source_lang": "en", "target_lang": target})
    pad = len(tokens) - 1
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0, "forced_eos_token_id": None}
    return MarianMTModel(MarianConfig(vocab_size=len(tokens), activation_function="swish", **ids, **_LAYERS))


def _m2m(folder, nllb=False):
    from transformers import M2M100Config, M2M100ForConditionalGeneration
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

    tokens = ["<s>", "<pad>", "</s>", "<unk>", *_splitter(folder / "sentencepiece.bpe.model", model_type="bpe")[3:]]
    marks = NLLB_CODES if nllb else [f"__{code}__" for code in FAIRSEQ_LANGUAGE_CODES["m2m100"]]
    kind = "NllbTokenizer" if nllb else "M2M100Tokenizer"
    _write(folder / "tokenizer_config.json", {"tokenizer_class": kind, "additional_special_tokens": marks})
    if not nllb:
        _write(folder / "vocab.json", {token: number for number, token in enumerate(tokens)})
    return M2M100ForConditionalGeneration(M2M100Config(vocab_size=len(tokens) + len(marks) + 8, **_LAYERS))


_TASKS = {
    f"translation_en_to_{code}": {"prefix": f"translate English to {name}: "}
    for code, name in {"de": "German", "fr": "French"}.items()
}
_MAKERS = {
    "t5": functools.partial(_t5, task_specific_params=_TASKS),
    "flan-t5": _flan,  # this and the last three also translate de into en
    "marian": functools.partial(_marian, target="de"),
    "marian-multi": functools.partial(_marian, target="gem", marks=(">>nld<<", ">>deu<<")),
    "madlad": functools.partial(_t5, pieces=["<2en>", "<2de>", "<2translate>"]),
    "m2m": _m2m,
    "nllb": functools.partial(_m2m, nllb=True),
}


@functools.cache
def folder(kind="t5"):
    """A model as transformers saves it. Do not change it."""
    path = Path(_HOME.name) / kind
    path.mkdir(exist_ok=True)
    with torch.random.fork_rng(), torch.device("cpu"):
        torch.manual_seed(0)
        model = _MAKERS[kind](path)
        for weights in model.parameters():  # as initialised, a model repeats one token whatever it reads
            if weights.requires_grad and weights.dim() == 2:
                torch.nn.init.normal_(weights, std=0.3)
        model.get_input_embeddings().weight.data.mul_(0.1)[model.config.pad_token_id] = 0
        model.save_pretrained(path)
    return path


@functools.cache
def network(kind="t5", precision="int8"):
    """The converted model. That of T5 translates en into de and fr, and cannot read or write <, { or 日."""
    return read_network(folder(kind), "en", "de", precision=precision, device="cpu")
