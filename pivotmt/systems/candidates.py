"""Lists of candidates that are still token ids, which strategies pool and rank before any is finished."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.tensors.hashing import hash_rows
from pivotmt.tensors.segments import best_in_group, take, where_true
from pivotmt.text.tokenizer import Tokenizer
from pivotmt.text.vocabulary import Text
from pivotmt.translator.contract import Query, Storable, Translator
from pivotmt.translator.results import Translation
from pivotmt.translator.revisions import remembered
from pivotmt.translator.segments import Segment


@dataclass(frozen=True, eq=False)
class Candidates:
    """H translations of some lines. Casing and spacing are the costly part, so only chosen rows are finished."""

    sentence: Tensor  # [H] the line that each translates
    words: Text  # [H rows]
    tokenizer: Tokenizer  # cuts target text as `words` is cut
    scores: Tensor  # [H]
    features: dict[str, Tensor]  # [H, values] by name
    finish: Callable[[Tensor], list[Translation]]  # of the given rows
    failed: Tensor | None = None  # [H] whether it failed a leg's check at some hop

    @property
    def is_failed(self) -> Tensor:
        return torch.zeros_like(self.sentence, dtype=torch.bool) if self.failed is None else self.failed

    def __len__(self) -> int:
        return len(self.sentence)

    def translations(self) -> list[Translation]:
        return self.finish(torch.arange(len(self), device=self.sentence.device))

    def finished(self) -> "Candidates":
        """The same, finished now, so that the longer lists that they were chosen from can be freed."""
        done = self.translations()
        return dataclasses.replace(self, finish=lambda rows: [done[row] for row in rows.tolist()])

    def select(self, rows: Tensor) -> "Candidates":
        features = {name: take(values, rows) for name, values in self.features.items()}
        finish = self.finish
        return Candidates(
            take(self.sentence, rows),
            self.words.select(rows),
            self.tokenizer,
            take(self.scores, rows),
            features,
            lambda chosen: finish(take(rows, chosen)),
            None if self.failed is None else take(self.failed, rows),
        )

    def best(self, n: int) -> "Candidates":
        """Each line's best n, by line and then by falling score. Ties go to the earlier row."""
        return self.select(best_in_group(self.scores, self.sentence, 0, n)[0])

    def distinct(self) -> "Candidates":
        """Only the best row for each line and sequence of words."""
        group = torch.unique(hash_rows(self.words.sentences) + self.sentence, return_inverse=True)[1]
        return self.select(best_in_group(self.scores, group, 0, 1)[0].sort().values)

    def cut_by(self, tokenizer: Tokenizer) -> "Candidates":
        if tokenizer.segmentation == self.tokenizer.segmentation:
            return self
        words = tokenizer.encode([translation.text for translation in self.translations()], self.sentence.device)
        return dataclasses.replace(self, words=words, tokenizer=tokenizer)

    @staticmethod
    def concatenate(parts: Sequence["Candidates"]) -> "Candidates":
        """The parts end to end, cut as the first is. A feature that a part lacks is zero there."""
        finishers, sizes = [part.finish for part in parts], [len(part) for part in parts]

        def finish(rows: Tensor) -> list[Translation]:
            finished: dict[int, Translation] = {}
            for finisher, size in zip(finishers, sizes, strict=True):
                if len(places := where_true((rows >= 0) & (rows < size))):
                    finished.update(zip(places.tolist(), finisher(take(rows, places)), strict=True))
                rows = rows - size
            return [finished[place] for place in range(len(rows))]

        names = dict.fromkeys(name for part in parts for name in part.features)
        return Candidates(
            torch.cat([part.sentence for part in parts]),
            Text.concatenate([part.cut_by(parts[0].tokenizer).words for part in parts]),
            parts[0].tokenizer,
            torch.cat([part.scores for part in parts]),
            {name: _stacked(parts, name) for name in names},
            finish,
            torch.cat([part.is_failed for part in parts]),
        )


def without_failed(lists: Sequence[Candidates]) -> list[Candidates]:
    """The lists, with failed candidates left only for the lines that have no sound one in any of them."""
    if not any(found.failed is not None and found.failed.any() for found in lists):
        return list(lists)
    sound = torch.cat([found.sentence[~found.is_failed] for found in lists])
    return [found.select(where_true(~(found.is_failed & torch.isin(found.sentence, sound)))) for found in lists]


class Lister(Storable):
    """A model whose translations start as `Candidates`."""

    @abstractmethod
    def candidates(self, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
        """From 1 to `n` candidates for each segment, by segment and then best first."""

    def search(self, segments: Sequence[Segment], n: int, query: Query) -> list[list[Translation]]:
        found = self.candidates(segments, n, query)
        translations = found.translations()
        if query.features:
            rows = zip(
                translations, *(values.tolist() for values in (found.scores, *found.features.values())), strict=True
            )
            translations = [
                dataclasses.replace(each, total=total, features=dict(zip(found.features, values, strict=True)))
                for each, total, *values in rows
            ]
        if n == 1:
            return [[each] for each in translations]
        lists: list[dict[str, Translation]] = [{} for _ in segments]
        for number, each in zip(found.sentence.tolist(), translations, strict=True):
            lists[number].setdefault(each.text, each)
        return [list(distinct.values()) for distinct in lists]


def candidates_of(model: Translator, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
    """Any model's candidates. Those of a line that it has in memory are all finished as that translation."""
    found = _decoded(model, segments, n, query)
    if not (query.uses_memory and any(known := model.recall([segment.text for segment in segments]))):
        return found

    def finish(rows: Tensor) -> list[Translation]:
        drafts = zip(take(found.sentence, rows).tolist(), found.finish(rows), strict=True)
        return [((pair := known[line]) and remembered(segments[line], own, pair)) or own for line, own in drafts]

    is_new = torch.tensor([pair is None for pair in known], device=found.sentence.device)
    return dataclasses.replace(found, finish=finish, failed=found.is_failed & take(is_new, found.sentence))


def _decoded(model: Translator, segments: Sequence[Segment], n: int, query: Query) -> Candidates:
    """The candidates without memory. A model that gives only finished translations has them cut into tokens again."""
    if isinstance(model, Lister):
        return model.candidates(segments, n, query)
    lists, device = model.search(segments, n, query), model.device
    found = [each for own in lists for each in own]
    tokenizer = Tokenizer.whitespace() if query.tokenized else model.writes.tokenizer
    scores = torch.tensor([each.total if query.features else each.score for each in found], device=device)
    return Candidates(
        torch.tensor([number for number, own in enumerate(lists) for _ in own], dtype=torch.int64, device=device),
        tokenizer.encode([each.text for each in found], device),
        tokenizer,
        scores,
        {
            name: scores.new_tensor([each.features[name] for each in found])
            for name in (found[0].features if found else ())
        },
        lambda rows: [found[row] for row in rows.tolist()],
        torch.tensor([bool(each.failed) for each in found], dtype=torch.bool, device=device),
    )


def _stacked(parts: Sequence[Candidates], name: str) -> Tensor:
    blocks = [part.features.get(name, part.scores.new_zeros(len(part), 0)) for part in parts]
    width = max(block.shape[1] for block in blocks)
    return torch.cat([torch.nn.functional.pad(block, (0, width - block.shape[1])) for block in blocks])
