"""The passes over a set of documents, from lists of strings to beads."""

import itertools
import math
from collections.abc import Sequence

import torch

from pivotmt.corpus.sentalign.band import Band, Guide
from pivotmt.corpus.sentalign.bead_weights import BeadModel, Habits
from pivotmt.corpus.sentalign.beads import Bead, Beads
from pivotmt.corpus.sentalign.lattice import Lattice
from pivotmt.corpus.sentalign.seeds import find_anchors
from pivotmt.corpus.sentalign.settings import SentenceAlignerSettings
from pivotmt.corpus.sentalign.sides import BareText, Documents
from pivotmt.corpus.sentalign.stem_pairs import Links, StemOdds
from pivotmt.errors import InputError
from pivotmt.progress import track
from pivotmt.settings import group_settings
from pivotmt.tensors.workers import choose_device, parallel_map
from pivotmt.text.sizes import characters_in
from pivotmt.translator.contract import Translator

LONGEST_DOCUMENT = 500_000  # items

_COUNTED, _LEARNED, _ANCHOR = 0.02, 0.5, 0.9  # the posteriors above which a bead is put to each use
_DOUBTED_SEEDS = 2
_EXTENDING = 0.5  # the chance that a sentence without a translation is followed by another


def align_sentences(
    source: Sequence[str],
    target: Sequence[str],
    settings: SentenceAlignerSettings | None = None,
    device: str | torch.device = "auto",
    *,
    dictionary: Sequence[tuple[str, str]] = (),
    model: Translator | None = None,
) -> list[Bead]:
    """`align_documents` for one pair."""
    return align_documents([(source, target)], settings, device, dictionary=dictionary, model=model)[0]


def align_documents(
    pairs: Sequence[tuple[Sequence[str], Sequence[str]]],
    settings: SentenceAlignerSettings | None = None,
    device: str | torch.device = "auto",
    *,
    dictionary: Sequence[tuple[str, str]] = (),
    model: Translator | None = None,
) -> list[list[Bead]]:
    """Each pair's beads, in order. Every sentence is in one bead; marks and blank items are anchors, and are in none.

    `dictionary` holds source and target terms, and `model` translates from the source language to the target's.
    """
    if any(isinstance(side, str) for pair in pairs for side in pair):
        raise InputError("give each document as a list of sentences, not as one string")
    if (longest := max((len(side) for pair in pairs for side in pair), default=0)) > LONGEST_DOCUMENT:
        raise InputError(f"a document has {longest:,} lines, over the limit of {LONGEST_DOCUMENT:,}; cut it into parts")
    settings = settings or group_settings(SentenceAlignerSettings, "sentalign")
    given = [(BareText.of(source), BareText.of(target)) for source, target in pairs]
    whole = [pair for pair in given if pair[0].sentences and pair[1].sentences]
    work = sum(characters_in(*pair) for pair in pairs)
    found = iter(_align(whole, settings, choose_device(device, work), dictionary, model) if whole else [])
    return [
        next(found) if source.sentences and target.sentences else _alone(source, target) for source, target in given
    ]


def _alone(source: BareText, target: BareText) -> list[Bead]:
    return [Bead((place,), (), 1.0) for place in source.places] + [Bead((), (place,), 1.0) for place in target.places]


def _align(
    pairs: list[tuple[BareText, BareText]],
    settings: SentenceAlignerSettings,
    device: torch.device,
    dictionary: Sequence[tuple[str, str]],
    model: Translator | None,
) -> list[list[Bead]]:
    documents = Documents.encode(pairs, settings.prefix, device)
    examples = list(dictionary)
    if model is not None:
        lines = [line for source, _ in pairs for line in source.sentences]
        lines = lines[:: -(-len(lines) // settings.lexicon_pairs)]
        examples += zip(lines, model.translate(lines), strict=True)
    known = None
    if examples:
        source, target = (documents.stems_of([pair[side] for pair in examples], side) for side in (0, 1))
        known = Links.learn(source, target, documents)
    beads = _run_passes(documents, known, settings)
    listed = beads.listed(*([place for pair in pairs for place in pair[side].places] for side in (0, 1)))
    counts = torch.searchsorted(beads.starts.sum(1), documents.corners.sum(1)).diff().tolist()
    return [list(itertools.islice(listed, count)) for count in counts]


def _run_passes(documents: Documents, known: Links | None, settings: SentenceAlignerSettings) -> Beads:
    habits = first_guess = Habits.guess(documents, settings.shapes)
    anchors, learned, settled = find_anchors(documents, settings.widest_band), None, False
    for number in itertools.count():
        forward, reverse = (StemOdds.estimate(documents, given, known, learned) for given in (0, 1))
        guide = Guide.through(anchors, documents.corners)
        band = guide.band(settings.band, settings.widest_band, 0 if number else _DOUBTED_SEEDS, number)
        last = settled or number + 1 == settings.passes
        beads = _search(band, BeadModel(documents, habits, (forward, reverse), settings), last, number)
        if last:
            break
        habits = first_guess.updated(beads, documents, settings.shapes)
        anchors, likely = beads.above(_ANCHOR).starts, beads.above(_LEARNED)
        # With a full sample of sure beads, another lexicon would be no better than this one.
        settled = len(anchors) >= max(settings.lexicon_pairs, 0.75 * min(map(len, documents.sides)))
        count = min(len(likely), settings.lexicon_pairs)
        sample = torch.arange(count, device=documents.device) * len(likely) // max(count, 1)
        learned = Links.within(likely.select(sample), documents)
    return beads


def _search(band: Band, model: BeadModel, last: bool, number: int) -> Beads:
    """The best path in the last pass, and before it every bead that is likely enough to count."""

    @torch.inference_mode()
    def search(batch: Band) -> Beads:
        lattice = Lattice.of(batch, model.settings.shapes)
        posteriors = lattice.posteriors(model.scores(lattice), model.habits.opening, math.log(_EXTENDING))
        return lattice.best_path(posteriors) if last else lattice.beads(posteriors, _COUNTED)

    batches = list(band.batches())
    found = parallel_map(search, batches, band.rows.device)
    return Beads.concatenate(list(track(found, f"aligning sentences: pass {number + 1}", len(batches)))).in_order()
