"""The Python interface: files or lists of lines in, models out."""

import dataclasses
import functools
import itertools
import logging
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pivotmt import storage
from pivotmt.corpus.holding_out import Corpus, folded_lines, hold_out, lines_without
from pivotmt.errors import InputError
from pivotmt.settings import build, load_config
from pivotmt.settings.tuning import TuningSettings
from pivotmt.strategies import join
from pivotmt.systems.factored.factored_pair import Factored, with_plain_references
from pivotmt.systems.factored.factored_training import check_training_text, train_system
from pivotmt.systems.phrase.gloss import Gloss, build_gloss
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.tensors.checkpoints import checkpoint
from pivotmt.tensors.memory import memory_budget
from pivotmt.tensors.workers import choose_device
from pivotmt.text.factors import INPUT, in_files, reference_place
from pivotmt.text.files import display_name, read_parallel
from pivotmt.translator.contract import Translator, as_lines
from pivotmt.translator.dev import DevSet

if TYPE_CHECKING:  # translating must not wait for the readers to be imported
    from pivotmt.corpus.preparing import Prepared

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Lines = PathLike | Sequence[str]  # a file, or its lines
Overrides = Mapping[str, Any] | None  # keys of conf/, as in {"lm.order": 3, "aligner": "ibm2"}

_CORPORA_FORM = "corpora must be a list of paths or (source, target) pairs, as in [('train.fr', 'train.en'), 'old.tmx']"


def load(folder: PathLike, device: str = "auto", *, mapped: bool = False) -> Translator:
    """Open a model folder of any kind. A `mapped` model takes less memory, but its files must not be written over."""
    return storage.load(os.fspath(folder), Translator, choose_device(device), mapped=mapped)  # type: ignore[type-abstract]


def train(
    source: str,
    target: str,
    corpora: Sequence[PathLike | Sequence[Lines] | Corpus],
    dev: Sequence[Lines] | None = None,
    mono: Sequence[Lines] = (),
    *,
    tune: bool = True,
    encoding: str = "utf-8",
    device: str = "auto",
    settings: Overrides = None,
) -> PhraseBased | Factored:
    """Train one pair from raw text.

    Each corpus is (source, target), or one path that holds both; docs/corpora.md lists the formats.
    `dev` is (source, reference, ...), and each text of `mono` becomes an LM.
    Without `dev`, pairs are held out to tune on, unless there are too few.
    """
    config = load_config(settings)
    training, tuning = build(TrainingSettings, config), build(TuningSettings, config)
    place = choose_device(device)
    whole = read_corpora(source, target, corpora, encoding=encoding, device=device, settings=settings)
    given: Sequence[Any] = [mono] if _is_path(mono) else mono
    texts = [_read([text], encoding)[0] for text in given]
    if not all(any(map(str.strip, lines)) for lines in texts):
        raise InputError("a monolingual text holds only blank lines")
    dev_set = _dev_set(dev, encoding)
    names = [_name(text, f"monolingual text {number}") for number, text in enumerate(given, 1)]
    with in_files(_dev_places(dev or ())):
        check_training_text(whole, dict(zip(names, texts, strict=True)), training.factors, dev_set)
    if tune and not dev_set:
        whole, dev_set = hold_out(whole, tuning.seed)
        if dev_set is None:
            logger.warning("there are too few pairs to hold any out, so the weights are not tuned; give a dev set")
        else:
            held = folded_lines(dev_set.references[0])
            texts = [lines_without(lines, held) or lines for lines in texts]
    with memory_budget(config):
        make = functools.partial(train_system, source, target, whole, training, place, mono=texts)
        model = checkpoint("untuned model", (source, target, whole, texts, training), make, place)
        return model.tuned(dev_set, tuning) if tune and dev_set else model


def gloss(
    source: str,
    target: str,
    corpora: Sequence[PathLike | Sequence[Lines] | Corpus],
    *,
    encoding: str = "utf-8",
    device: str = "auto",
    settings: Overrides = None,
) -> Gloss:
    """The word-for-word baseline, from term lists in any form that `train` takes."""
    terms = read_corpora(source, target, corpora, encoding=encoding, device=device, settings=settings)
    return build_gloss(source, target, terms, build(TrainingSettings, load_config(settings)), choose_device(device))


def read_corpora(
    source: str,
    target: str,
    corpora: Sequence[PathLike | Sequence[Lines] | Corpus],
    *,
    encoding: str = "utf-8",
    device: str = "auto",
    settings: Overrides = None,
) -> list[Corpus]:
    """The aligned lines that `train` takes from each corpus."""
    from pivotmt.corpus.preparing import PreparingSettings, name_of, training_lines

    if _is_path(corpora):
        raise InputError(_CORPORA_FORM)
    preparing, place = build(PreparingSettings, load_config(settings)), choose_device(device)

    def read(number: int, corpus: Any) -> Corpus:
        if isinstance(corpus, Corpus):
            return corpus
        if paths := _paths(corpus):
            return Corpus(name_of(paths), *training_lines(paths, (source, target), encoding, preparing, place))
        return Corpus(f"corpus {number}", *_read(corpus, encoding))

    return [read(number, corpus) for number, corpus in enumerate(corpora, 1)]


def prepare(
    source: str,
    target: str,
    corpus: PathLike | Sequence[Lines],
    *,
    exclude: Sequence[Lines] = (),
    dictionary: PathLike | None = None,
    encoding: str = "utf-8",
    device: str = "auto",
    settings: Overrides = None,
) -> "Prepared":
    """Read, align and filter a corpus: one path, two, or two lists of aligned lines.

    Pairs with a line of a text in `exclude` on either side are dropped. `dictionary` is a file of terms and their
    translations, which helps to align documents.
    """
    from pivotmt.corpus.corpus_reader import Reader, read_terms
    from pivotmt.corpus.parallel_text import Material, TextPairs
    from pivotmt.corpus.preparing import PreparingSettings, name_of, prepare_corpus

    preparing, languages = build(PreparingSettings, load_config(settings)), (source, target)
    held_out = [line for text in ([exclude] if _is_path(exclude) else exclude) for line in _read([text], encoding)[0]]
    material: list[Material]
    if paths := _paths(corpus):
        material = Reader(languages, preparing.corpus, encoding, lines_are_aligned=False).read(paths)
    else:
        lines = Corpus("the corpus", *_read(corpus, encoding))  # type: ignore[arg-type]
        rows = zip(itertools.count(1), lines.source_lines, lines.target_lines)
        material = [TextPairs.of(lines.name, "line", rows)]
    name = name_of(paths) or "the corpus"
    terms = read_terms(os.fspath(dictionary), languages, preparing.corpus, encoding) if dictionary else []
    prepared = prepare_corpus(name, material, languages, held_out, preparing, choose_device(device), terms)
    others: list[Any] = [dictionary, *([exclude] if _is_path(exclude) else exclude)]
    return dataclasses.replace(prepared, inputs=[*paths, *map(os.fspath, filter(_is_path, others))])


def tune_model(
    model: Translator, dev: Sequence[Lines], *, encoding: str = "utf-8", settings: Overrides = None
) -> Translator:
    """A copy of the model, tuned on (source, reference, ...). It does no worse there than the model did."""
    config = load_config(settings)
    tuning = build(TuningSettings, config)
    if (dev_set := _dev_set(dev, encoding)) is None:
        raise InputError("tuning needs a dev set: (source, reference)")
    with in_files(_dev_places(dev)), memory_budget(config):
        return model.tuned(with_plain_references(dev_set, [model]), tuning)


def lean(model: Translator) -> Translator:
    """A copy for sharing, without the training text or any run of three words that only one line of it has."""
    return model.lean()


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
    if not isinstance(paths, Sequence) or not all(map(_are_models, paths)):
        raise InputError("paths must be lists of models, as in [[fr_en, en_de]]; open a folder with pivotmt.load")
    if not isinstance(direct, Translator | None):
        raise InputError("direct must be a model; open a folder with pivotmt.load")
    config = load_config({**({"strategy": strategy} if strategy else {}), **(settings or {})})
    with in_files(_dev_places(dev or ())), memory_budget(config):
        if dev_set := _dev_set(dev, encoding):
            dev_set = with_plain_references(dev_set, [*(leg for legs in paths for leg in legs[-1:]), direct])
        return join(paths, config, direct=direct, dev=dev_set)


def _are_models(legs: Any) -> bool:
    return isinstance(legs, Sequence) and all(isinstance(leg, Translator) for leg in legs)


def _is_path(text: Any) -> bool:
    return isinstance(text, str | os.PathLike)


def _name(text: Any, otherwise: str) -> str:
    return display_name(os.fspath(text)) if _is_path(text) else otherwise


def _dev_places(dev: Sequence[Lines]) -> dict[str, str]:
    places = [INPUT, *map(reference_place, range(1, len(dev)))]
    return {place: _name(text, f"{place} of the dev set") for place, text in zip(places, dev, strict=False)}


def _read(texts: Sequence[Any], encoding: str) -> list[list[str]]:
    paths = [os.fspath(text) for text in texts if _is_path(text)]
    files = iter(read_parallel(*paths, encoding=encoding) if paths else [])
    return [next(files) if _is_path(text) else as_lines(text) for text in texts]


def _paths(corpus: Any) -> list[str]:
    """A corpus's paths, or none if it has lists of lines."""
    sides = [corpus] if _is_path(corpus) else corpus
    if sides and all(map(_is_path, sides)):
        return list(map(os.fspath, sides))
    if len(sides) != 2:
        raise InputError(_CORPORA_FORM)
    return []


def _dev_set(dev: Sequence[Lines] | None, encoding: str) -> DevSet | None:
    if dev is None:
        return None
    if _is_path(dev) or len(dev) < 2:
        raise InputError("dev must be (source, reference), with any further references after them")
    source, *references = _read(dev, encoding)
    return DevSet(source, references)
