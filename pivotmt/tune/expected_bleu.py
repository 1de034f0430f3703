"""Maximum expected BLEU (Smith and Eisner 2006; Rosti et al. 2011), restrained by KL divergence.

Scores define a distribution over each n-best list, and the objective is the BLEU or chrF of the expected statistics.
The lists only describe the neighbourhood of the weights that made them, so moving the distributions has a price. A
step costs two products of a matrix and a vector, which makes the method linear in the number of features. The
weights stay on the host, as their many small operations would each be a launch.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from pivotmt.tensors.workers import parallel_map
from pivotmt.tune.metric import log_score
from pivotmt.tune.pool import Block

ITERATIONS = 25
DECAY = 0.05  # a price on the step's size too, or features that move together drift in ways the lists cannot see
SUREST = 0.9  # the probability of a typical list's first
SOFTNESS = 0.002  # of the brevity penalty's corner, as a share of the length


class Objective:
    """The log score of the expected statistics, less a price on the KL divergence from the weights `start`."""

    def __init__(self, blocks: Sequence[Block], start: Tensor, sharpness: float, restraint: float) -> None:
        self.blocks, self.start, self.sharpness = blocks, start, sharpness
        self.price = restraint / sum(len(block.padding) for block in blocks)
        self.start_scores = [block.scores(start * sharpness) for block in blocks]
        self.start_totals = [
            (scores + block.padding).logsumexp(1, keepdim=True)
            for scores, block in zip(self.start_scores, blocks, strict=True)
        ]

    def spreads(self) -> Tensor:
        """[F] each feature's standard deviation within a list."""
        variance = torch.zeros_like(self.start, device=self.blocks[0].features.device)
        for block in self.blocks:
            share = block.padding.softmax(1)
            centred = block.features - (block.features * share).sum(2, keepdim=True)
            variance += centred.square_().flatten(1) @ share.view(-1)
        return (variance / sum(len(block.padding) for block in self.blocks)).sqrt().cpu()

    def __call__(self, weights: Tensor) -> tuple[float, Tensor]:
        """The value and its gradient."""
        probabilities, log_ratios = [], []
        sharpened, sums = (weights * self.sharpness).to(self.blocks[0].features), []
        for block, start_scores, start_total in zip(self.blocks, self.start_scores, self.start_totals, strict=True):
            scores = block.scores(sharpened)
            padded = scores + block.padding
            probability = padded.softmax(1)
            total = padded.amax(1, keepdim=True) - probability.amax(1, keepdim=True).log()
            log_ratio = scores.sub_(start_scores).sub_(total - start_total)
            sums += [block.statistics.flatten(1) @ probability.view(-1), log_ratio.view(1, -1) @ probability.view(-1)]
            probabilities.append(probability)
            log_ratios.append(log_ratio)
        totals = torch.cat(sums).cpu().double().view(len(self.blocks), -1).sum(0)
        expected, divergence = totals[:-1].clone(), float(totals[-1])
        with torch.enable_grad():
            score = log_score(expected.requires_grad_(), SOFTNESS)
            slope = torch.autograd.grad(score, expected)[0].to(sharpened)  # [C]
        gradients = []
        for block, probability, log_ratio in zip(self.blocks, probabilities, log_ratios, strict=True):
            gain = (slope @ block.statistics.flatten(1)).view_as(probability).sub_(log_ratio, alpha=self.price)
            gain.sub_((gain * probability).sum(1, keepdim=True)).mul_(probability)
            gradients.append(block.features.flatten(1) @ gain.view(-1))
        gradient = torch.stack(gradients).cpu().double().sum(0)
        return float(score.detach()) - self.price * divergence, gradient * self.sharpness


def maximise_expected_bleu(
    blocks: Sequence[Block], weights: Tensor, free: Tensor, sharpness: float, restraint: float
) -> Tensor:
    """[F] the weights after one restrained step. Only those that the [F] mask `free` marks may move."""
    device, weights, free = weights.device, weights.cpu(), free.cpu()

    @torch.inference_mode(False)  # a caller may be in that mode, which allows no gradients
    def work(_: None) -> Tensor:
        softened = _soften(blocks, weights, sharpness)
        objective = Objective(blocks, weights, softened, restraint)
        spreads = objective.spreads()
        units = torch.where(free & (spreads > 1e-4), 1 / (spreads * softened), 0)  # a unit step moves about a nat

        def in_units(step: Tensor) -> tuple[float, Tensor]:
            value, gradient = objective(weights + step * units)
            return value - DECAY * restraint * float(step @ step), gradient * units - 2 * DECAY * restraint * step

        return weights + _ascend(in_units, torch.zeros_like(weights)) * units

    # On a worker, so that the float sums do not depend on the number of threads.
    return next(parallel_map(work, [None], device)).to(device)


def _soften(blocks: Sequence[Block], weights: Tensor, sharpness: float) -> float:
    """The sharpness, lowered while each list's first has nearly all the probability, which leaves no gradient."""
    for _ in range(3):
        shares = [(block.scores(weights * sharpness) + block.padding).softmax(1).amax(1) for block in blocks]
        if torch.cat(shares).median() < SUREST:
            break
        sharpness /= 2
    return sharpness


def _ascend(function: Callable[[Tensor], tuple[float, Tensor]], point: Tensor) -> Tensor:
    """L-BFGS with backtracking. torch.optim has one, but importing it takes longer than a round of tuning."""
    value, gradient = function(point)
    history: list[tuple[Tensor, Tensor]] = []  # (step, fall in the gradient)
    for _ in range(ITERATIONS):
        step = _direction(gradient, history)
        for _ in range(6):
            new_value, new_gradient = function(point + step)
            if new_value > value:
                break
            step = step / 3
        else:
            break
        if step @ (gradient - new_gradient) > 0:
            history.append((step, gradient - new_gradient))
        gain = new_value - value
        point, value, gradient = point + step, new_value, new_gradient
        if gain < 2e-6:
            break
    return point


def _direction(gradient: Tensor, history: list[tuple[Tensor, Tensor]]) -> Tensor:
    if not history:
        return gradient * (0.3 / gradient.norm().clamp(min=1e-12))
    direction, shares = gradient, []
    for step, fall in reversed(history):
        shares.append(step @ direction / (step @ fall))
        direction = direction - shares[-1] * fall
    step, fall = history[-1]
    direction = direction * (step @ fall / (fall @ fall))
    for (step, fall), share in zip(history, reversed(shares), strict=True):
        direction = direction + (share - fall @ direction / (step @ fall)) * step
    return direction
