"""A neural last leg's opinion of the other systems' candidates."""

import dataclasses
from collections.abc import Sequence

import torch
from torch import Tensor

from pivotmt.strategies.cascade import Cascade
from pivotmt.systems.candidates import Candidates
from pivotmt.systems.pretrained.leg import NEURAL
from pivotmt.tensors.segments import take
from pivotmt.translator.contract import Capability, Translator
from pivotmt.translator.segments import Segment


def judge_of(system: Translator) -> Translator | None:
    """The leg that ends a system, if it can score any translation."""
    last = system.legs[-1] if isinstance(system, Cascade) else system
    return last if last.can(Capability.SCORE) else None


def judged(judge: Translator, own: int, lists: Sequence[Candidates], segments: Sequence[Segment], most: int) -> Tensor:
    """[H] the log-probability of all lists' candidates, given the input of the judge's best one in `lists[own]`.

    Scoring costs half as much as translating, so only the best `most` of a list are scored for each line, and the rest
    get the lowest of those scores. A line for which the judge has no candidate gets zeros.
    """
    best = lists[own].best(1)
    pairs = zip(best.sentence.tolist(), best.translations(), strict=True)
    inputs = {line: (segments[line].text, *each.pivot_texts)[-1] for line, each in pairs if each.text.strip()}
    heads = {number: _heads(found, inputs, most) for number, found in enumerate(lists) if number != own}
    wanted = list(dict.fromkeys((inputs[line], text) for head in heads.values() for line, text in head.values()))
    scores = dict(zip(wanted, judge.scores(*zip(*wanted, strict=True)) if wanted else (), strict=True))

    def values(number: int, found: Candidates) -> Tensor:
        if number == own:
            return found.features[NEURAL][:, 0] if len(found) else found.scores
        exact = {row: scores[inputs[line], text] for row, (line, text) in heads[number].items()}
        lowest = [0.0] * len(segments)
        for row, (line, _) in heads[number].items():
            lowest[line] = min(lowest[line], exact[row])
        filled = take(found.scores.new_tensor(lowest), found.sentence)
        return filled.index_put_((found.sentence.new_tensor([*exact]),), filled.new_tensor([*exact.values()]))

    return torch.cat([values(number, found) for number, found in enumerate(lists)])


def _heads(found: Candidates, inputs: dict[int, str], most: int) -> dict[int, tuple[int, str]]:
    """The line and the text of each of the best distinct rows."""
    rows = torch.arange(len(found), device=found.sentence.device)
    best = dataclasses.replace(found, features={"row": rows[:, None]}).distinct().best(most)
    listed = zip(best.features["row"][:, 0].tolist(), best.sentence.tolist(), best.translations(), strict=True)
    return {row: (line, each.text) for row, line, each in listed if line in inputs}
