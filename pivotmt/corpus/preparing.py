"""From files of any format to a corpus: reading, aligning and filtering, with an account of what was dropped."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from pivotmt.align import AlignerSettings
from pivotmt.corpus.corpus_reader import Reader
from pivotmt.corpus.filters import REASONS, drop_reasons
from pivotmt.corpus.formats.language_labels import Languages
from pivotmt.corpus.parallel_text import Material, TextPairs, whole_pairs
from pivotmt.corpus.sentalign import SentenceAlignerSettings
from pivotmt.corpus.sentence_pairs import aligned
from pivotmt.corpus.settings import CorpusSettings, FilterSettings
from pivotmt.errors import InputError
from pivotmt.text.files import check_output, display_name, overwritten, write_together
from pivotmt.text.paragraphs import one_line
from pivotmt.text.tables.spreadsheets import tsv_row
from pivotmt.text.tokenizer import TokenizerSettings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparingSettings:
    corpus: CorpusSettings
    filters: FilterSettings
    sentalign: SentenceAlignerSettings
    tokenizer: TokenizerSettings
    aligner: AlignerSettings


class Dropped(NamedTuple):
    reason: str
    place: str
    source: str
    target: str


@dataclass(frozen=True, eq=False)
class Prepared:
    """The lines that `prepare` kept and the pairs that it dropped. `save(prefix)` writes both."""

    languages: Languages
    source: list[str]
    target: list[str]
    dropped: list[Dropped]
    inputs: Sequence[str] = ()  # the files and folders that it was read from

    @property
    def counts(self) -> dict[str, int]:
        """How many pairs each filter dropped, in the order in which they ran."""
        counts = Counter(pair.reason for pair in self.dropped)
        return {reason: counts[reason] for reason in REASONS}

    def summary(self) -> Iterator[str]:
        total = len(self.source) + len(self.dropped)
        dropped = {f"dropped: {reason}": count for reason, count in self.counts.items()}
        for label, count in {"read": total, **dropped, "kept": len(self.source)}.items():
            yield f"{label:<20}{count:>10}{count / total:>8.1%}"

    def save(self, prefix: str | os.PathLike[str]) -> None:
        source, target, dropped = output_paths(os.fspath(prefix), self.languages)
        for output in source, target, dropped:
            if lost := overwritten(output, self.inputs):
                raise InputError(f"{output} would overwrite an input, {lost}; give another prefix")
        rows = map(tsv_row, [("reason", "place", *self.languages), *self.dropped])
        write_together({source: self.source, target: self.target, dropped: rows})


def output_paths(prefix: str, languages: Languages) -> list[str]:
    """The two sides and the list of dropped pairs, each checked to be writable."""
    if languages[0].lower() == languages[1].lower():
        raise InputError(f"both sides would be written to {prefix}.{languages[0]}; give them different codes")
    if os.path.basename(prefix) in ("", "-", ".", ".."):  # noqa: PTH119 (a Path forgets a final slash)
        raise InputError(f"'{prefix}' cannot start the output's file names; give a prefix such as corpus/train")
    paths = [f"{prefix}.{ending}" for ending in (*languages, "dropped.tsv")]
    for path in paths:
        check_output(path)
    return paths


def name_of(paths: Sequence[str]) -> str:
    return " and ".join(map(display_name, paths))


def prepare_corpus(
    name: str,
    material: Sequence[Material],
    languages: Languages,
    held_out: Iterable[str],
    settings: PreparingSettings,
    device: torch.device,
    dictionary: Sequence[tuple[str, str]] = (),
) -> Prepared:
    """Align and filter a corpus. `held_out` has lines of either language that no pair may contain."""
    parts = aligned(material, settings.sentalign, device, dictionary)
    if not any(map(len, parts)):
        raise InputError(f"there is no text in {name}")
    reasons = iter(drop_reasons(parts, held_out, settings.filters, settings.tokenizer, settings.aligner, device))
    prepared = Prepared(languages, [], [], [])
    for part in parts:
        for row, (source, target, reason) in enumerate(zip(part.source, part.target, reasons, strict=False)):
            if reason is None:
                prepared.source.append(one_line(source))
                prepared.target.append(one_line(target))
            elif source.strip() or target.strip():
                prepared.dropped.append(Dropped(reason, part.place(row), source, target))
    if not prepared.source:
        raise InputError(
            f"nothing is left of {name} after filtering (dropped: {_listed_counts(prepared) or 'blank lines'}); "
            "check that the sides translate each other, or loosen the filters"
        )
    if len(prepared.dropped) > len(prepared.source):
        logger.warning("%s: most pairs were dropped (%s)", name, _listed_counts(prepared))
    return prepared


def _listed_counts(prepared: Prepared) -> str:
    return ", ".join(f"{reason} {count}" for reason, count in prepared.counts.items() if count)


def training_lines(
    paths: Sequence[str],
    languages: Languages,
    encoding: str,
    settings: PreparingSettings,
    device: torch.device,
    filtered: bool = False,
) -> tuple[list[str], list[str]]:
    """A corpus's two sides. Aligned pairs are taken as they are, unless `filtered`; documents always are."""
    material = Reader(languages, settings.corpus, encoding, lines_are_aligned=True).read(paths)
    parts = [part for part in material if isinstance(part, TextPairs)]
    if filtered or len(parts) < len(material):
        prepared = prepare_corpus(name_of(paths), material, languages, (), settings, device)
        dropped = _listed_counts(prepared) or "none"
        logger.info("%s: aligned %d pairs (dropped: %s)", name_of(paths), len(prepared.source), dropped)
        return prepared.source, prepared.target
    if len(parts) == 1 and isinstance(parts[0].numbers, range):  # training reports empty sides by these very numbers
        return parts[0].source, parts[0].target
    pairs = [pair for part in parts for pair in whole_pairs(part)]
    if not pairs:
        raise InputError(f"nothing is left to train on: no pair of {name_of(paths)} has text on both sides")
    return [source for source, _ in pairs], [target for _, target in pairs]
