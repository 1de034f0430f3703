"""The Python interface: files or lists of lines in, models out."""

import contextlib
import dataclasses
import functools
import itertools
import logging
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch

from pivotmt import storage
from pivotmt.corpus import holding_out
from pivotmt.corpus.dev_checks import checked_dev, profile
from pivotmt.corpus.holding_out import Corpus, folded_lines, lines_without
from pivotmt.errors import InputError
from pivotmt.settings import Config, build, load_config
from pivotmt.settings.tuning import TuningSettings
from pivotmt.settings.uses import USES, WITHOUT_A_TABLE, config_for, is_under, refuse, with_flags
from pivotmt.strategies import join
from pivotmt.strategies.joining.teacher_cache import kept_in
from pivotmt.strategies.joining.teachers import Backwards
from pivotmt.strategies.request import Request
from pivotmt.strategies.select import is_raw
from pivotmt.systems.factored.factored_pair import Factored, with_plain_references
from pivotmt.systems.factored.factored_training import check_training_text, train_system
from pivotmt.systems.phrase import recipes
from pivotmt.systems.phrase.gloss import Gloss, build_gloss
from pivotmt.systems.phrase.pair import PhraseBased
from pivotmt.systems.phrase.settings import TrainingSettings
from pivotmt.systems.seen_lines import dev_for, is_of_another_domain
from pivotmt.tensors.checkpoints import checkpoint
from pivotmt.tensors.memory import memory_budget
from pivotmt.tensors.precision import full_precision
from pivotmt.tensors.workers import choose_device, named_device, set_threads
from pivotmt.text.factors import INPUT, in_files, reference_place
from pivotmt.text.files import display_name, expanded, read_parallel
from pivotmt.text.sizes import bytes_in, characters_in
from pivotmt.translator.contract import Capability, Translator, as_lines
from pivotmt.translator.dev import DevSet
from pivotmt.translator.journal import caught_up

if TYPE_CHECKING:  # translating must not wait for the readers to be imported
    from pivotmt.corpus.preparing import Prepared

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Lines = PathLike | Sequence[str]  # a file, or its lines
Overrides = Mapping[str, Any] | None  # keys of conf/, as in {"lm.order": 3, "aligner": "ibm2"}

_CORPORA_FORM = "corpora must be a list of paths or (source, target) pairs, as in [('train.fr', 'train.en'), 'old.tmx']"


def load(folder: PathLike, device: str = "auto", *, mapped: bool = False) -> Translator:
    """Open a model folder of any kind. A `mapped` model takes less memory, but its files must not be written over."""
    model = storage.load(os.fspath(folder), Translator, choose_device(device), mapped=mapped)  # type: ignore[type-abstract]
    return caught_up(model, expanded(folder))


@contextlib.contextmanager
def running(config: Config, device: str | torch.device = "auto", work: float = math.inf) -> Iterator[torch.device]:
    """Set the config's threads and memory and choose its device, and afterwards leave the process as it was."""
    before = torch.get_num_threads()
    set_threads(config)
    try:
        with memory_budget(config), full_precision():
            yield named_device(device, config, work)
    finally:
        torch.set_num_threads(before)


def training_config(settings: Overrides, dev: object, *, tune: bool, gloss: bool = False) -> Config:
    """The config of a training, which must have a use for all that it is given."""
    if not tune:
        refuse([*(settings or ()), *["dev"] * (dev is not None)], ["tuner", "dev"], "without tuning")
    return config_for("train --gloss" if gloss else "train", settings)


def train(
    source: str,
    target: str,
    corpora: Sequence[PathLike | Sequence[Lines] | Corpus],
    dev: Sequence[Lines] | None = None,
    mono: Sequence[Lines] = (),
    *,
    domain: Sequence[Lines] | None = None,
    tune: bool = True,
    encoding: str = "utf-8",
    device: str = "auto",
    settings: Overrides = None,
) -> PhraseBased | Factored:
    """Train and tune a model for one language pair, from raw text.

    `source` and `target` are language codes. Each corpus is (source text, target text), or one path that holds both.
    `dev` is (source text, reference, ...), and each target text in `mono` becomes one more language model.
    Without `dev`, pairs are held out to tune on, unless there are too few. No line is both trained and tuned on.
    `domain` is like `dev`, but its lines are learned too. If both are given, `dev` alone sets the weights.
    """
    config = training_config(settings, dev, tune=tune)
    training, tuning = build(TrainingSettings, config), build(TuningSettings, config)
    whole = read_corpora(source, target, corpora, encoding=encoding, device=device, settings=settings)
    named = _mono(mono, encoding)
    texts = [lines for _, lines in named]
    lessons = _dev_set(domain, encoding)
    dev_set, dev = _dev_set(dev, encoding) or lessons, dev or domain
    with in_files(_dev_places(dev or ())):
        check_training_text(whole, dict(named), training.factors, dev_set)
    if tune:
        whole, texts, dev_set = _parted(whole, texts, dev_set, _dev_name(dev or ()), tuning.seed)

    def trained(overrides: Overrides, **shared: Any) -> PhraseBased | Factored:
        own = load_config(overrides)
        training, tuning = build(TrainingSettings, own), build(TuningSettings, own)
        make = functools.partial(train_system, source, target, whole, training, place, mono=texts, **shared)
        model = checkpoint("untuned model", (source, target, whole, texts, training), make, place)
        if lessons:
            model = model.learn(lessons.source_lines, lessons.references[0], corrections=False)
        return model.tuned(dev_set, tuning) if dev_set and tune else model

    is_open = tune and "preset" not in (settings or ()) and not training.factors.used
    model: PhraseBased | Factored
    with running(config, device) as place:  # whatever its size, so that it can be joined with any other model
        if is_open and dev_set and recipes.are_worth_trying(whole, dev_set):
            model = recipes.best_of_recipes(functools.partial(trained, known_links={}), settings or {})
        else:
            model = trained(settings)
        if dev_set and not dev_set.sets_style:  # it was held out of the corpora
            return model.learn(dev_set.source_lines, dev_set.references[0], corrections=False)
        if dev_set and not lessons and is_of_another_domain(dev_set, model):
            logger.info("the dev set is unlike the corpus; give it as --domain, and its lines are learned too")
        return model


def _mono(mono: Sequence[Lines], encoding: str) -> list[tuple[str, list[str]]]:
    """Each monolingual text's name and lines."""
    given: Sequence[Any] = [mono] if _is_path(mono) else mono
    texts = [_read([text], encoding)[0] for text in given]
    if not all(any(map(str.strip, lines)) for lines in texts):
        raise InputError("a monolingual text holds only blank lines")
    return [(_name(text, f"monolingual text {number + 1}"), texts[number]) for number, text in enumerate(given)]


def _parted(
    corpora: list[Corpus], mono: list[list[str]], dev: DevSet | None, name: str, seed: int
) -> tuple[list[Corpus], list[list[str]], DevSet | None]:
    """The corpora, the monolingual texts and a dev set that shares no line with them."""
    held: set[str] = set()
    if dev:
        sources, targets = [own.source_lines for own in corpora], [own.target_lines for own in corpora]
        dev = checked_dev(dev, name, *(profile(list(itertools.chain(*side))) for side in (sources, targets)))
        sides = (sources, dev.source_lines), ([*targets, *mono], itertools.chain(*dev.references))
        seen = (holding_out.copies_in(texts, folded_lines(lines)) for texts, lines in sides)
        apart = holding_out.set_apart(dev, holding_out.rows_among(dev, *seen), corpora)
        if apart.note:
            logger.warning("%s: %s", name, apart.note)
        dev, held = apart.dev, apart.targets
        corpora = [holding_out.corpus_without(corpus, apart.sources, held) for corpus in corpora]
    if not dev:
        corpora, dev = holding_out.hold_out(corpora, seed)
        if dev is None:
            logger.warning("there are too few pairs to hold any out, so the weights are not tuned; give a dev set")
        else:
            held = folded_lines(dev.references[0])
    rest = [lines for text in mono if any(map(str.strip, lines := lines_without(text, held)))]
    if len(rest) < len(mono):
        logger.warning("a monolingual text has only lines that are tuned on, so it gets no LM")
    return corpora, rest, dev


def gloss(
    source: str,
    target: str,
    corpora: Sequence[PathLike | Sequence[Lines] | Corpus],
    *,
    encoding: str = "utf-8",
    device: str = "auto",
    settings: Overrides = None,
) -> Gloss:
    """Build a word-for-word model, from term lists in any form that `train` takes."""
    config = config_for("train --gloss", settings)
    terms = read_corpora(source, target, corpora, encoding=encoding, device=device, settings=settings)
    with running(config, device) as place:
        return build_gloss(source, target, terms, build(TrainingSettings, config), place)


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
    config = load_config(settings)
    preparing = build(PreparingSettings, config)
    filtered = any(key.partition(".")[0] == "filters" for key in settings or ())  # aligned pairs only on request

    def read(number: int, corpus: Any) -> Corpus:
        if isinstance(corpus, Corpus):
            return corpus
        paths = _paths(corpus)
        place = named_device(device, config, bytes_in(paths))
        if paths:
            return Corpus(
                name_of(paths), *training_lines(paths, (source, target), encoding, preparing, place, filtered)
            )
        if filtered:
            own = {key: value for key, value in (settings or {}).items() if is_under(key, USES["prepare"])}
            kept = prepare(source, target, corpus, encoding=encoding, device=str(place), settings=own)
            return Corpus(f"corpus {number}", kept.source, kept.target)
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

    config = config_for("prepare", settings)
    preparing, languages = build(PreparingSettings, config), (source, target)
    excluded: Sequence[Any] = [exclude] if _is_path(exclude) else exclude
    held_out = [line for text in excluded for line in _read([text], encoding)[0]]
    material: list[Material]
    if paths := _paths(corpus):
        material = Reader(languages, preparing.corpus, encoding, lines_are_aligned=False).read(paths)
    else:
        lines = Corpus("the corpus", *_read(corpus, encoding))  # type: ignore[arg-type]
        rows = zip(itertools.count(1), lines.source_lines, lines.target_lines)
        material = [TextPairs.of(lines.name, "line", rows)]
    name = name_of(paths) or "the corpus"
    terms = read_terms(os.fspath(dictionary), languages, preparing.corpus, encoding) if dictionary else []
    work = bytes_in(paths) if paths else characters_in(lines.source_lines, lines.target_lines)
    with running(config, device, work) as place:
        prepared = prepare_corpus(name, material, languages, held_out, preparing, place, terms)
    others: list[Any] = [dictionary, *excluded]
    return dataclasses.replace(prepared, inputs=[*paths, *map(os.fspath, filter(_is_path, others))])


def tune_model(
    model: Translator, dev: Sequence[Lines], *, encoding: str = "utf-8", settings: Overrides = None
) -> Translator:
    """A copy of the model, tuned on (source text, reference, ...). It does no worse there than the model did."""
    config = config_for("tune", settings)
    tuning = build(TuningSettings, config)
    if (dev_set := _dev_set(dev, encoding)) is None:
        raise InputError("tuning needs a dev set: (source, reference)")
    with in_files(_dev_places(dev)), running(config, model.device):
        dev_set = dev_for(model, model, [model], with_plain_references(dev_set, [model]), _dev_name(dev))
        return _tuned(model, dev_set, tuning)


def _tuned(model: Translator, dev: DevSet, tuning: TuningSettings) -> Translator:
    if not model.can(Capability.TUNE):
        last = model.leaves[-1]
        name = f"{last.source}-{last.target}" + ", the last leg," * bool(model.parts)
        raise InputError(f"{name} is a {last.kind} model, which has no weights to tune")
    return model.tuned(dev, tuning)


def lean(model: Translator) -> Translator:
    """A copy for sharing, without the training text or any run of three words that only one line of it has."""
    return model.lean()


def pivot(
    paths: Sequence[Sequence[Translator]],
    strategy: str | None = None,
    *,
    direct: Translator | None = None,
    dev: Sequence[Lines] | None = None,
    domain: Sequence[Lines] | None = None,
    mono: Sequence[Lines] = (),
    teacher_cache: PathLike | None = None,
    encoding: str = "utf-8",
    settings: Overrides = None,
) -> Translator:
    """Join models. Each path lists its legs in order, as in `[[fr_en, en_de], [fr_es, es_de]]`.

    `strategy` is "auto" unless you name another, and `direct` is a model from the source straight to the target.
    `dev`, `domain` and `mono` are as for `train`. What a leg without a table translates for a joined table is kept in
    the folder `teacher_cache`, if one is named, so that a later call resumes.
    """
    lessons, is_domain, dev = _dev_set(domain, encoding), dev is None, domain if dev is None else dev
    if not isinstance(paths, Sequence) or not all(map(_are_models, paths)):
        raise InputError("paths must be lists of models, as in [[fr_en, en_de]]; open a folder with pivotmt.load")
    if not isinstance(direct, Translator | None):
        raise InputError("direct must be a model; open a folder with pivotmt.load")
    if "strategy" not in (settings or ()) and any(isinstance(leg, Backwards) for legs in paths for leg in legs):
        strategy = strategy or "combined"  # such a path has no cascade to choose
    config = config_for("pivot", with_flags(settings, {"strategy": strategy or None}))
    request = Request([list(legs) for legs in paths], direct, None, config)  # checks that the paths meet
    # These have no weights of their own, so a dev set tunes their last legs.
    only_legs = request.name == "cascade" or (request.name == "select" and is_raw(request))
    if only_legs and dev is None:
        refuse(settings or (), ["tuner"], f"on {request.name} without a dev set")
    has_weights = any(legs[-1].can(Capability.TUNE) for legs in request.routes)
    if only_legs and not is_domain and not has_weights:
        refuse(["dev"], ["dev"], f"on {request.name}, whose last legs have no weights to tune")
    texts = [lines for _, lines in _mono(mono, encoding)]
    if texts and request.name in (*WITHOUT_A_TABLE, "consensus"):
        refuse(["mono"], ["mono"], f"on {request.name}, which builds no LM")
    first, last = paths[0][0], paths[0][-1]
    with in_files(_dev_places(dev or ())), running(config, first.device):
        if dev_set := lessons if is_domain else _dev_set(dev, encoding):
            dev_set = with_plain_references(dev_set, [legs[-1] for legs in request.routes])
            dev_set = dev_for(first, last, list(itertools.chain(*request.routes)), dev_set, _dev_name(dev or ()))
        with kept_in(os.fspath(teacher_cache) if teacher_cache else None):
            model = join(paths, config, direct=direct, dev=dev_set, mono=texts)
        if lessons:
            model = model.learn(lessons.source_lines, lessons.references[0], corrections=False)
        is_untuned = (only_legs and has_weights) or (lessons and model.can(Capability.TABLE))
        return _tuned(model, dev_set, request.tuning) if dev_set and is_untuned else model


def backwards(model: Translator) -> Translator:
    """A one-way model as a teacher in a path that runs the other way, as in `[backwards(en_de), en_ceb]`."""
    if not isinstance(model, Translator):
        raise InputError("backwards takes a model; open a folder with pivotmt.load")
    return Backwards(model)


def _are_models(legs: Any) -> bool:
    return isinstance(legs, Sequence) and all(isinstance(leg, Translator) for leg in legs)


def _is_path(text: Any) -> bool:
    return isinstance(text, str | os.PathLike)


def _name(text: Any, otherwise: str) -> str:
    return display_name(os.fspath(text)) if _is_path(text) else otherwise


def _dev_name(dev: Sequence[Lines]) -> str:
    return " and ".join(_name(text, "") for text in dev[:2] if _is_path(text)) or "the dev set"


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
