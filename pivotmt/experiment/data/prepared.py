"""`data=documents`: each pair's corpus is prepared from whatever `data.root` holds for it, in any format."""

import dataclasses
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch

from pivotmt.corpus.corpus_reader import SUFFIXES, Reader
from pivotmt.corpus.formats.file_pairs import files_in
from pivotmt.corpus.preparing import PreparingSettings, prepare_corpus
from pivotmt.documents.sources import suffix_of, unpacked_name
from pivotmt.errors import InputError
from pivotmt.experiment.cache import Cache, make_folder
from pivotmt.experiment.data.texts import Data, NamedText, language_of, open_folder
from pivotmt.experiment.plan import Pair, pair_name
from pivotmt.parallel import ranks
from pivotmt.settings import build, require
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.text.files import byte_blocks, expanded, read_lines

logger = logging.getLogger(__name__)

Sources = dict[Pair, list[list[str]]]  # each source is one path or two, as --corpus takes them


def open_documents(config: Mapping[str, Any], languages: Collection[str], cache: Cache, device: torch.device) -> Data:
    """The folder's texts, with each corpus prepared when it is first asked for. The run names `languages`."""
    folder, encoding = open_folder(config["data"]), config["data"]["encoding"]
    root, settings = expanded(folder.place), build(PreparingSettings, config)
    if settings.corpus.opus_cache is None:
        downloads = dataclasses.replace(settings.corpus, opus_cache=str(cache.folder / "opus"))
        settings = dataclasses.replace(settings, corpus=downloads)
    sources = _sources(root, config["data"]["opus"], languages)
    corpora = {f"train.{pair_name(pair)}.{code}": pair for pair in sources for code in pair}
    plain = [name for name in folder.names if not name.startswith("train.")]
    folders: dict[Pair, Path] = {}

    def read(name: str) -> NamedText:
        if name not in corpora:
            return folder.read(name)
        pair = corpora[name]
        if pair not in folders:
            sets = [own for own in plain if own.startswith(("dev.", "test.")) and language_of(own) in pair]
            held_out = [line for own in sets for line in folder.read(own).lines]
            folders[pair] = _prepared(pair, sources[pair], held_out, encoding, settings, cache, device)
        return NamedText(f"{root / name} (as prepared)", language_of(name), read_lines(folders[pair] / name))

    return Data(folder.place, [*plain, *corpora], read)


def _pair(name: str, languages: Collection[str]) -> Pair | None:
    """The languages of a name such as zh-Hans-en, cut beside a known one or else before a lower-case letter."""
    cuts = [(name[: hyphen.start()], name[hyphen.end() :]) for hyphen in re.finditer(r"(?<=\w)-(?=\w)", name)]
    return max(cuts, key=lambda cut: (sum(code in languages for code in cut), cut[1][0].islower()), default=None)


def _sources(root: Path, opus: Any, languages: Collection[str]) -> Sources:
    sources: Sources = defaultdict(list)
    halves: dict[tuple[Pair, str], list[tuple[int, str]]] = defaultdict(list)
    for path in sorted(root.glob("train.*")):
        _, both, *rest = unpacked_name(path.name).name.split(".")
        if (pair := _pair(both, languages)) is None:
            raise InputError(f"{path} names no pair of languages; name it like train.fr-en")
        if codes := [part for part in rest if part in pair]:
            label = ".".join(rest[: rest.index(codes[-1])])
            halves[pair, label].append((pair.index(codes[-1]), str(path)))
        elif path.is_dir() or suffix_of(path) in SUFFIXES:
            if not path.name.endswith(".dropped.tsv"):  # which `pivotmt prepare` leaves beside a corpus
                sources[pair].append([str(path)])
        else:
            logger.warning("left out %s, whose name gives neither a format nor a language", path)
    for (pair, _), sides in halves.items():
        paths = [path for _, path in sorted(sides)]
        if [side for side, _ in sorted(sides)] != [0, 1]:
            raise InputError(f"{' and '.join(paths)}: there must be one such file for {pair[0]} and one for {pair[1]}")
        sources[pair].append(paths)
    is_valid = isinstance(opus, dict) and all(_pair(key, ()) and isinstance(own, list) for key, own in opus.items())
    require(is_valid, "data.opus", opus, "lists of names by pair, as in {fr-en:[Tatoeba]}")
    for key, names in opus.items():
        if pair := _pair(key, languages):
            sources[pair] += [[f"opus:{name}"] for name in names]
    return sources


def contents_of(path: str) -> Any:
    """What a stage depends on. A corpus of OPUS is known by its name."""
    if path.startswith("opus:"):
        return path
    files = files_in(path) if Path(path).is_dir() else [Path(path)]
    return {str(file.relative_to(Path(path).parent)): list(map(fingerprint, byte_blocks(file))) for file in files}


def _prepared(
    pair: Pair,
    sources: list[list[str]],
    held_out: list[str],
    encoding: str,
    settings: PreparingSettings,
    cache: Cache,
    device: torch.device,
) -> Path:
    """The folder that holds the pair's corpus and its dropped pairs."""
    stem = f"train.{pair_name(pair)}"

    def make(folder: Path) -> list[int]:
        material = []
        for paths in sources:
            is_lines = not any(suffix_of(path) in SUFFIXES for path in paths)  # train.fr-en.fr, not train.fr-en.fr.txt
            material += Reader(pair, settings.corpus, encoding, lines_are_aligned=is_lines).read(paths)
        prepared = prepare_corpus(stem, material, pair, held_out, settings, device)
        ranks.on_first(lambda: prepared.save(make_folder(folder) / stem))
        return [len(prepared.source), len(prepared.dropped)]

    contents = [list(map(contents_of, paths)) for paths in sources]
    inputs = (pair, contents, held_out, encoding, settings)
    (kept, dropped), folder = cache.stage("prepare", inputs, make, lambda counts, folder: (counts, folder)).value
    logger.info("%s: kept %d pairs and dropped %d; both are in %s", pair_name(pair), kept, dropped, folder)
    return folder
