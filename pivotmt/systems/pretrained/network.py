"""A pretrained sequence-to-sequence network, run by CTranslate2."""

import functools
import importlib.util
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from pivotmt.errors import InputError, missing_extra
from pivotmt.storage import stored
from pivotmt.systems.pretrained.families import Family
from pivotmt.systems.pretrained.subwords import UNWRITTEN, Pieces, Splitter, joined
from pivotmt.tensors.workers import worker_count
from pivotmt.translator.links import Range

SOURCE_SPLITTER, TARGET_SPLITTER = "source.splitter", "target.splitter"  # the second only where they differ
VOCABULARY = "shared_vocabulary.json"
_BATCH_TOKENS = 1536  # source subwords in a batch, over all beams
_SCORED_TOKENS = 512  # fewer, since scoring holds the whole vocabulary's scores for each
_LIMIT_STEP = 32
_RUNTIMES: "WeakKeyDictionary[Network, dict[int, tuple[int, Any]]]" = WeakKeyDictionary()


class Output(NamedTuple):
    text: str
    places: list[Range]  # each subword's characters in `text`
    score: float  # the log-probability of all but a given prefix, or 0.0 if it was not asked for
    ended: bool  # False if it was cut at the length limit
    attention: np.ndarray | None  # [output subwords, the source's own subwords]


def require_extra(need: str, *modules: str) -> None:
    """Ask for the extra unless the modules are installed."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise missing_extra(f"{need} needs {module}", "neural")


@stored("pretrained-network", part=True)
@dataclass(frozen=True, eq=False)
class Network:
    """A converted model with its vocabulary. `languages` is always a pair of codes: the source's and the target's."""

    files: dict[str, Tensor]  # [bytes] each: CTranslate2's files, and the splitters
    family: Family
    origin: dict[str, str]  # the name, the revision and the licence
    special: list[str]  # the tokens that are not text
    longest: int  # the most source subwords that it may be given
    positions: int  # the most tokens on either side, marks included
    precision: str = "int8"

    def __post_init__(self) -> None:
        require_extra("a pretrained model", "ctranslate2", "tokenizers")

    @property
    def device(self) -> torch.device:
        return self.files[VOCABULARY].device

    def describe(self) -> dict[str, Any]:
        return {**self.origin, "family": self.family.name, "precision": self.precision, "longest input": self.longest}

    def translates(self, source: str, target: str) -> bool:
        try:
            self.family.words(source, target)
        except InputError:
            return False
        return True

    def pieces(self, text: str) -> Pieces:
        """The subwords of a source text."""
        return self._split_source(text)

    @property
    def letters(self) -> set[str]:
        """Those that are subwords by themselves."""
        return {token for token in self._known if len(token) == 1 and token.isalpha()}

    @property
    def words(self) -> list[str]:
        """Those in small letters that are subwords by themselves. A vocabulary has its commonest first."""
        starts = (token[1:] for token in json.loads(self._content(VOCABULARY)) if token.startswith("▁"))
        return [word for word in starts if word.isalpha() and word == word.lower()]

    def generate(
        self,
        pieces: Sequence[Pieces],
        languages: tuple[str, str],
        *,
        n: int = 1,
        beam: int = 1,
        scores: bool = False,
        attention: bool = False,
        prefixes: Sequence[str] | None = None,
        no_repeat: int = 0,
        new_digits: bool = True,
    ) -> list[list[Output]]:
        """Up to n outputs for each source, by falling log-probability per subword.

        Each starts with its prefix, if the vocabulary can spell that. No `no_repeat` subwords in a row come twice.
        Without `new_digits`, a subword with a digit is written only if a source has it.
        """
        before, start = self._marks(languages)
        sources, beam = self._sources(pieces, before), max(beam, n)
        starts = [start + self._readable(self._split_target(prefix)) for prefix in prefixes or [""] * len(pieces)]
        rooms = [2 * len(source.tokens) + len(forced) + 16 for source, forced in zip(pieces, starts, strict=True)]
        limits = [min(math.ceil(room / _LIMIT_STEP) * _LIMIT_STEP, self.positions) for room in rooms]
        unknown = self._config["unk_token"]
        banned = set(self.special) - {self._config["eos_token"], unknown}
        if not new_digits:
            banned |= {token for token in self._known if any(map(str.isdigit, token))}.difference(*sources)

        def submit(rows: list[int]) -> list[Any]:
            return self._runtime().translate_batch(
                [sources[row] for row in rows],
                [starts[row] for row in rows] if any(starts) else None,
                asynchronous=True,
                beam_size=beam,
                num_hypotheses=n,
                length_penalty=float(beam > 1),
                no_repeat_ngram_size=no_repeat,
                suppress_sequences=[[token] for token in banned],
                max_input_length=0,
                min_decoding_length=len(start) + 1,
                max_decoding_length=max(limits[row] for row in rows),
                return_end_token=True,
                return_scores=scores,
                return_attention=attention,
            )

        # A batch has one length limit, which must not change any output. So a beam's batch has equal limits,
        # and a greedy output that ran past its own is made again alone, which is rare.
        pending: dict[int, Any] = {}
        for rows in self._batches(sources, limits if beam > 1 else [0] * len(limits), _BATCH_TOKENS // beam):
            pending.update(zip(rows, submit(rows), strict=True))
        for row, limit in enumerate(limits):
            if len(pending[row].result().hypotheses[0]) > limit:
                (pending[row],) = submit([row])

        def outputs(source: Pieces, result: Any) -> list[Output]:
            found = []
            totals, weights = result.scores, result.attention  # each access copies
            for rank, tokens in enumerate(result.hypotheses):
                ended = tokens[-1] == self._config["eos_token"]
                end = len(tokens) - ended
                score = totals[rank] * (len(tokens) if beam > 1 else 1) if scores else 0.0
                own = slice(len(start), end), slice(len(before), len(before) + len(source.tokens))
                matrix = np.array(weights[rank], dtype=np.float32)[own] if attention else None
                written = [UNWRITTEN if token == unknown else token for token in tokens[len(start) : end]]
                found.append(Output(*joined(written), score, ended, matrix))
            return found

        return [outputs(source, pending[row].result()) for row, source in enumerate(pieces)]

    def log_probabilities(
        self, pieces: Sequence[Pieces], targets: Sequence[str], languages: tuple[str, str]
    ) -> list[tuple[list[Range], list[float]]]:
        """Each given target's subwords, as places and log-probabilities. Last comes the end mark, in an empty place."""
        before, start = self._marks(languages)
        sources = self._sources(pieces, before)
        wanted = [self._split_target(target) for target in targets]
        room = self.positions - len(start) - 1
        results = self._runtime().score_batch(
            sources,
            [start + self._readable(target)[:room] for target in wanted],
            max_batch_size=_SCORED_TOKENS,
            batch_type="tokens",
            max_input_length=0,
        )
        found = []
        for text, target, result in zip(targets, wanted, results, strict=True):
            values = result.log_probs[len(start) :]
            if len(target.tokens) > room:  # the network has no positions for the rest, which gets a blind guess
                values[room:] = [-math.log(len(self._known))] * (len(target.tokens) - room + 1)
            found.append(([*target.places, (len(text), len(text))], values))
        return found

    def _marks(self, languages: tuple[str, str]) -> tuple[list[str], list[str]]:
        """The tokens before the source, and those before the output."""
        family, words = self.family, self.family.words(*languages)
        prompt = self._split_source(family.prompt.format(**words)).tokens
        return prompt + family.source_mark.format(**words).split(), family.target_mark.format(**words).split()

    def _sources(self, pieces: Sequence[Pieces], before: list[str]) -> list[list[str]]:
        if (length := max((len(source.tokens) for source in pieces), default=0)) > self.longest:
            raise InputError(f"a text has {length} subwords, and the model reads at most {self.longest}", "split it")
        return [[*before, *self._readable(source), self._config["eos_token"]] for source in pieces]

    def _readable(self, pieces: Pieces) -> list[str]:
        """The tokens, in which text that looks like a mark, such as </s>, cannot act as one."""
        return [token if token in self._known else self._config["unk_token"] for token in pieces.tokens]

    def _batches(self, sources: list[list[str]], groups: list[int], size: int) -> list[list[int]]:
        """Rows of one group and like lengths. The longest come first, so that the cores end together."""
        size = min(size, math.ceil(sum(map(len, sources)) / worker_count(self.device)))
        batches: list[list[int]] = []
        room = 0
        for row in sorted(range(len(sources)), key=lambda row: (groups[row], len(sources[row])), reverse=True):
            if room <= 0 or groups[row] != groups[batches[-1][0]]:
                batches.append([])
                room = size
            batches[-1].append(row)
            room -= len(sources[row])
        return batches

    def _runtime(self) -> Any:
        """CTranslate2's translator. Its threads do not survive a fork, so each process has its own."""
        import ctranslate2

        runtimes, workers = _RUNTIMES.setdefault(self, {}), worker_count(self.device)
        if runtimes.get(os.getpid(), (0,))[0] != workers:
            threads = torch.get_num_threads()
            runtime = ctranslate2.Translator(
                self.origin["name"],
                self.device.type,
                device_index=self.device.index or 0,
                inter_threads=workers,
                intra_threads=1,
                max_queued_batches=-1,
                files={name: self._content(name) for name in self.files},
            )
            torch.set_num_threads(threads)  # it shares OpenMP with torch, and has set this thread's count to one
            runtimes[os.getpid()] = workers, runtime
        return runtimes[os.getpid()][1]

    def _content(self, name: str) -> bytes:
        return self.files[name].cpu().numpy().tobytes()

    @functools.cached_property
    def _config(self) -> dict[str, Any]:
        return json.loads(self._content("config.json"))

    @functools.cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(json.loads(self._content(VOCABULARY))).difference(self.special)

    @functools.cached_property
    def _split_source(self) -> Splitter:
        return Splitter(self._content(SOURCE_SPLITTER), self._known)

    @functools.cached_property
    def _split_target(self) -> Splitter:
        if TARGET_SPLITTER not in self.files:
            return self._split_source
        return Splitter(self._content(TARGET_SPLITTER), self._known)
