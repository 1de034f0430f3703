"""Decoding a text: batches over the ranks and their workers, and their results put back in order."""

import copy
import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.decode.constraints import Demands
from pivotmt.decode.derivations import feature_values, output_words, phrase_records
from pivotmt.decode.detours import best_detours
from pivotmt.decode.distinct_paths import best_distinct, best_of_equals
from pivotmt.decode.graph import best_derivations
from pivotmt.decode.log_linear import LogLinearModel
from pivotmt.decode.options import Batch, Input, look_up
from pivotmt.decode.search import MOST_SENTENCES, Search
from pivotmt.decode.steering import Steering
from pivotmt.parallel import ranks
from pivotmt.progress import track
from pivotmt.settings.beam import Beam
from pivotmt.tensors.hashing import hash_rows
from pivotmt.tensors.memory import budget_bytes
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import take, where_true
from pivotmt.tensors.workers import parallel_map, worker_count
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text, Vocabulary

LEAST_BATCH_BYTES, CPU_BATCH_BYTES = 16 << 20, 96 << 20
SHORT_JOB_BYTES = 64 << 20
TUNING_BATCH_BYTES = 256 << 20  # a dev set is searched many times, so fewer steps matter more than memory
SMALLEST_SHARED_BATCH = 1500  # tokens; below this, a second thread only fights for the GIL


def batch_bytes(device: torch.device, most_on_cpu: int = CPU_BATCH_BYTES) -> int:
    """The bytes that one batch may take.

    The batches in hand take at most a quarter of the memory budget; on a GPU, of what is left of it.
    """
    if device.type == "cuda":
        return max((budget_bytes(device) - torch.cuda.memory_allocated(device)) // 4, LEAST_BATCH_BYTES)
    return min(max(budget_bytes(device) // 4 // worker_count(device), LEAST_BATCH_BYTES), most_on_cpu)


@dataclass(frozen=True, eq=False)
class Decoded:
    """H translations, sorted by sentence and then by falling score. An empty sentence has one, with no words."""

    sentence: Tensor  # [H]
    words: Ragged  # [H rows] ids in `Decoder.output_words`
    scores: Tensor  # [H]
    phrases: Ragged | None  # [H rows] see `phrase_records`
    features: Tensor | None  # [H, features]

    def select(self, rows: Tensor) -> "Decoded":
        return Decoded(
            take(self.sentence, rows),
            self.words.select(rows),
            take(self.scores, rows),
            None if self.phrases is None else self.phrases.select(rows),
            None if self.features is None else take(self.features, rows),
        )

    @staticmethod
    def concatenate(parts: Sequence["Decoded"]) -> "Decoded":
        phrases = [part.phrases for part in parts if part.phrases is not None]
        features = [part.features for part in parts if part.features is not None]
        return Decoded(
            torch.cat([part.sentence for part in parts]),
            Ragged.concatenate([part.words for part in parts]),
            torch.cat([part.scores for part in parts]),
            Ragged.concatenate(phrases) if phrases else None,
            torch.cat(features) if features else None,
        )


@dataclass(frozen=True)
class _Request:
    model: LogLinearModel
    nbest: int
    phrases: bool
    features: bool
    detours: bool


def text_of(words: Ragged, strings: list[str]) -> Text:
    """Output ids, which index `strings`, as a text whose vocabulary holds only the words that occur."""
    used = torch.zeros(len(strings), dtype=torch.bool, device=words.device)
    used[: len(SPECIAL_WORDS)] = True
    used.index_fill_(0, words.values.long(), True)
    vocabulary = Vocabulary([strings[word] for word in where_true(used).tolist()])
    return Text(vocabulary, words.mapped(used.cumsum(0).sub_(1).int()))


class Decoder:
    """Decodes one text. With `keep_options`, decoding it again under other weights skips the table lookup."""

    def __init__(
        self,
        model: LogLinearModel,
        text: Text,
        beam: Beam,
        *,
        guarded: bool = False,
        keep_options: bool = False,
        steering: Steering | None = None,
    ) -> None:
        self.model, self.beam, self.device = model.for_text(text, beam.table_scan), beam, model.table.device
        self.input, self.steering = Input.of(text, model.table, guarded), steering
        self.lengths = text.sentences.lengths  # [N] of the sentences to decode, and -1 for others
        self.kept_options: dict[tuple[int, ...], Batch] | None = {} if keep_options else None  # by their rows

    def again(self, rows: Tensor, demands: Demands | None, longest_part: int | None = None) -> "Decoder":
        """A decoder for some of the same sentences, under further demands, and perhaps in shorter parts."""
        other = copy.copy(self)
        other.beam = dataclasses.replace(self.beam, longest_part=longest_part or self.beam.longest_part)
        other.input = dataclasses.replace(self.input, demands=demands)
        other.lengths = torch.full_like(self.lengths, -1).index_copy_(0, rows, take(self.lengths, rows))
        return other

    @property
    def output_words(self) -> list[str]:
        return self.model.table.target_vocabulary.words + self.input.copied

    def as_text(self, words: Ragged) -> Text:
        return text_of(words, self.output_words)

    def decode(
        self,
        weights: Sequence[float] | None = None,
        *,
        nbest: int = 1,
        phrases: bool = False,
        features: bool = False,
        detours: bool = False,
        refine: Callable[[Decoded], Decoded] = lambda found: found,
    ) -> Decoded:
        """Each sentence's best translations, or with `detours`, a list for tuning.

        `refine` takes a batch's on its worker, so that not all are held.
        """
        model = self.model if weights is None else self.model.with_weights(weights)
        request = _Request(model, nbest, phrases, features, detours)
        ranks.require_alike((self.input.sentences, request.model.weights), "the text to translate or in its weights")
        batches = self._batches(nbest)
        if self.kept_options:  # batches follow `nbest` and a GPU's free memory, so those of earlier calls may not recur
            wanted = {tuple(rows.tolist()) for rows in batches}
            self.kept_options = {key: batch for key, batch in self.kept_options.items() if key in wanted}
        results = parallel_map(lambda rows: refine(self._decode_or_halve(rows, request)), batches, self.device)
        own = list(track(results, "decoding", len(batches)))
        decoded = Decoded.concatenate([refine(self._blanks(request)), *itertools.chain(*ranks.gather(own))])
        return decoded.select(torch.sort(decoded.sentence, stable=True).indices)

    def _blanks(self, request: _Request) -> Decoded:
        rows = where_true(self.lengths == 0)
        nothing, scores = torch.zeros_like(rows), torch.zeros_like(rows, dtype=torch.float32)
        return Decoded(
            rows,
            Ragged.from_lengths(rows.new_zeros(0, dtype=torch.int32), nothing),
            scores,
            Ragged.from_lengths(rows.new_zeros(0, 4), nothing) if request.phrases else None,
            scores.new_zeros(len(rows), len(self.model.weights)) if request.features else None,
        )

    def _batches(self, nbest: int) -> list[Tensor]:
        """This rank's rows by falling length, cut into equal shares of tokens: the same number for every worker."""
        lengths, rows = torch.sort(self.lengths, descending=True, stable=True)
        own = slice(ranks.rank(), int((lengths > 0).sum()), ranks.rank_count())
        lengths, rows = lengths[own], rows[own].contiguous()
        if not len(rows):
            return []
        limit = self.beam.distortion_limit_or(self.model.distortion_limit)
        token_bytes = 600 + 60 * self.beam.table_scan + 120 * self.beam.candidates + 12 * (1 << limit) + 40 * nbest
        budget = batch_bytes(self.device, CPU_BATCH_BYTES if self.kept_options is None else TUNING_BATCH_BYTES)
        ends = (lengths + limit).cumsum(0)
        tokens, workers = int(ends[-1]), worker_count(self.device)
        if self.device.type == "cpu" and self.kept_options is None:  # a short job gains only moments from more memory
            budget = min(budget, max(tokens * token_bytes // workers // 3 + 1, SHORT_JOB_BYTES))
        count = math.ceil(tokens * token_bytes / budget / workers) * workers
        count = min(count, max(math.ceil(tokens * token_bytes / budget), tokens // SMALLEST_SHARED_BATCH))
        sizes = torch.bincount((ends - 1) * count // tokens).tolist()
        most = MOST_SENTENCES // math.ceil(2 * int(lengths[0]) / self.beam.longest_part)  # each may have so many parts
        return [batch for share in rows.split(sizes) if len(share) for batch in share.split(max(most - 1, 1))]

    def _decode_or_halve(self, rows: Tensor, request: _Request) -> Decoded:
        try:
            return self._decode_batch(rows, request)
        except torch.OutOfMemoryError:
            if len(rows) == 1:
                raise
        return Decoded.concatenate([self._decode_or_halve(half, request) for half in rows.chunk(2)])

    def _look_up(self, rows: Tensor) -> Batch:
        if self.kept_options is None:
            return look_up(self.model, self.input, rows, self.beam.table_scan)
        key = tuple(rows.tolist())
        if key not in self.kept_options:
            self.kept_options[key] = look_up(self.model, self.input, rows, self.beam.table_scan)
        return self.kept_options[key]

    @torch.inference_mode()
    def _decode_batch(self, rows: Tensor, request: _Request) -> Decoded:
        batch = self._look_up(rows)
        steering = self.steering.bind(batch.options.targets, rows) if self.steering else None
        search, options = Search(request.model, batch, self.beam, steering), batch.options
        graph, parts = search.run(), search.parts
        del search
        lists = best_detours if request.detours else best_distinct
        found = best_derivations(graph) if request.nbest == 1 else lists(graph, options.targets, request.nbest)
        found = parts.joined(found, request.nbest)
        decoded = Decoded(
            take(rows, found.sentence),
            output_words(found, graph, options),
            found.score,
            phrase_records(found, graph, options) if request.phrases else None,
            feature_values(found, graph, options, request.model) if request.features else None,
        )
        if request.nbest == 1 or request.detours or not parts.has_cuts:
            return decoded
        # A word may end one part or start the next, which gives the same text twice.
        return decoded.select(best_of_equals(hash_rows(decoded.words) + decoded.sentence, decoded.scores)[0])
