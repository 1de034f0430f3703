"""The Python interface: files or lists of lines in, models out."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.settings import build, load_config
from pivotmt.strategies import join
from pivotmt.systems import moses_text  # noqa: F401 (its stored classes must be known to `load`)
from pivotmt.systems.data import Corpus, DevSet, hold_out
from pivotmt.systems.phrase_based import PhraseBased
from pivotmt.systems.training import TrainingSettings, train_pair
from pivotmt.systems.translator import Translator, as_lines
from pivotmt.systems.tuning import TuningSettings
from pivotmt.tensors.workers import choose_device
from pivotmt.text.files import read_parallel

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Lines = PathLike | Sequence[str]  # a file, or its lines
Overrides = Mapping[str, Any] | None  # keys of conf/, as in {"lm.order": 3, "aligner": "ibm2"}


def load(folder: PathLike, device: str = "auto") -> Translator:
    """Open a model folder of any kind."""
    return storage.load(os.fspath(folder), Translator, choose_device(device))  # type: ignore[type-abstract]


def train(
    source: str,
    target: str,
    corpora: Sequence[Sequence[Lines]],
    dev: Sequence[Lines] | None = None,
    mono: Sequence[Lines] = (),
    *,
    tune: bool = True,
    encoding: str = "utf-8",
    device: str = "auto",
    settings: Overrides = None,
) -> PhraseBased:
    """Train one pair from raw text.

    Each corpus is (source, target), `dev` is (source, reference, ...), and each text of `mono` becomes an LM.
    Without `dev`, pairs are held out to tune on, unless there are too few.
    """
    config = load_config(settings)
    training, tuning = build(TrainingSettings, config), build(TuningSettings, config)
    place = choose_device(device)
    whole = [_corpus(sides, number, encoding) for number, sides in enumerate(corpora, 1)]
    texts = [_read([text], encoding)[0] for text in ([mono] if _is_path(mono) else mono)]
    if not all(any(map(str.strip, lines)) for lines in texts):
        raise InputError("a monolingual text holds only blank lines")
    dev_set = _dev_set(dev, encoding)
    if not tune or dev_set:
        model = train_pair(source, target, whole, training, place, mono=texts)
        return model.tuned(dev_set, tuning) if tune and dev_set else model

    rest, dev_set = hold_out(whole, tuning.seed)
    if dev_set is None:
        logger.warning("there are too few pairs to hold any out, so the weights are not tuned; give a dev set to tune")
        return train_pair(source, target, whole, training, place, mono=texts)
    held = set(dev_set.references[0])
    unseen = [[line for line in lines if line not in held] or lines for lines in texts]
    return train_pair(source, target, rest, training, place, mono=unseen).tuned(dev_set, tuning)


def tune_model(
    model: Translator, dev: Sequence[Lines], *, encoding: str = "utf-8", settings: Overrides = None
) -> Translator:
    """A copy of the model, tuned on (source, reference, ...). It does no worse there than the model did."""
    tuning = build(TuningSettings, load_config(settings))
    if (dev_set := _dev_set(dev, encoding)) is None:
        raise InputError("tuning needs a dev set: (source, reference)")
    return model.tuned(dev_set, tuning)


def pivot(
    paths: Sequence[Sequence[Translator]],
    strategy: str | None = None,
    *,
    direct: Translator | None = None,
    dev: Sequence[Lines] | None = None,
    encoding: str = "utf-8",
    settings: Overrides = None,
) -> Translator:
    """Join models. Each path lists its legs in order, as in [[fr_en, en_de], [fr_es, es_de]]."""
    if not all(isinstance(legs, Sequence) and all(isinstance(leg, Translator) for leg in legs) for legs in paths):
        raise InputError("paths must be lists of models, as in [[fr_en, en_de]]; open a folder with pivotmt.load")
    config = load_config({**({"strategy": strategy} if strategy else {}), **(settings or {})})
    return join(paths, config, direct=direct, dev=_dev_set(dev, encoding))


def _is_path(text: Any) -> bool:
    return isinstance(text, str | os.PathLike)


def _read(texts: Sequence[Any], encoding: str) -> list[list[str]]:
    paths = [os.fspath(text) for text in texts if _is_path(text)]
    files = iter(read_parallel(*paths, encoding=encoding) if paths else [])
    return [next(files) if _is_path(text) else as_lines(text) for text in texts]


def _corpus(sides: Any, number: int, encoding: str) -> Corpus:
    if _is_path(sides) or len(sides) != 2:
        raise InputError("corpora must be a list of (source, target) pairs, as in [('train.fr', 'train.en')]")
    name = " and ".join(map(os.fspath, sides)) if all(map(_is_path, sides)) else f"corpus {number}"
    return Corpus(name, *_read(sides, encoding))


def _dev_set(dev: Sequence[Lines] | None, encoding: str) -> DevSet | None:
    if dev is None:
        return None
    if _is_path(dev) or len(dev) < 2:
        raise InputError("dev must be (source, reference), with any further references after them")
    source, *references = _read(dev, encoding)
    return DevSet(source, references)
