"""A feed-forward network from a fixed context of words to the next word.

Noise-contrastive training (Gutmann and Hyvärinen 2010) makes its scores close to log probabilities, so scoring
needs no sum over the vocabulary. Gradients are written out: only the rows of a batch's words are touched, which
autograd's dense gradients and torch's sparse optimisers both make several times slower.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from pivotmt.neural.settings import NeuralSettings
from pivotmt.storage import stored
from pivotmt.tensors.precision import full_precision
from pivotmt.tensors.segments import take
from pivotmt.tensors.workers import batch_scale

BATCH, NOISE = 512, 128  # examples, and the noise words that they share
INPUT_RATE, DENSE_RATE, OUTPUT_RATE = 2.0, 2e-3, 1.0
SCORED_AT_ONCE = 4096
_LARGEST_SCALE = 16  # one sentence pays for a whole block, too


@stored("network")
@dataclass(frozen=True, eq=False)
class Network:
    embeddings: Tensor  # [input words, E]
    layer: Tensor  # [places * E, H]
    outputs: Tensor  # [output words, H]
    priors: Tensor  # [output words] log frequencies; the network scores the difference from them

    @full_precision()
    def score(self, contexts: Tensor, words: Tensor) -> Tensor:
        """[N] for [N, places] contexts. Blocks are padded to one shape, so that rounding cannot depend on N."""
        block = SCORED_AT_ONCE * min(batch_scale(words.device), _LARGEST_SCALE)
        padding = -len(words) % block
        contexts, padded = (torch.cat([x, x.new_zeros(padding, *x.shape[1:])]) for x in (contexts, words))
        scores = [
            (take(self.embeddings, context).flatten(1) @ self.layer).relu_().mul_(take(self.outputs, word)).sum(1)
            for context, word in zip(contexts.split(block), padded.split(block), strict=True)
        ]
        return torch.cat(scores)[: len(words)] + take(self.priors, words)


class _RowAdagrad:
    """Adagrad with one sum of squares for each row."""

    def __init__(self, rows: Tensor) -> None:
        self.rows, self.squares = rows, torch.full_like(rows[:, 0], 1e-3)

    def step(self, index: Tensor, gradient: Tensor, rate: float) -> None:
        """Update some rows. One that occurs many times takes one step, or frequent words would overshoot."""
        index, group = torch.unique(index, return_inverse=True)
        # Unlike index_add_, an accumulating index_put_ adds in a fixed order on CUDA.
        gradient = gradient.new_zeros(len(index), gradient.shape[1]).index_put_((group,), gradient, accumulate=True)
        squares = take(self.squares, index) + torch.linalg.vector_norm(gradient, dim=1).square_()
        self.squares.index_copy_(0, index, squares)
        self.rows.index_copy_(
            0, index, take(self.rows, index).addcmul_(gradient, squares.rsqrt()[:, None], value=-rate)
        )


class _Adam:
    def __init__(self, values: Tensor) -> None:
        self.values, self.mean, self.square = values, torch.zeros_like(values), torch.full_like(values, 1e-2)

    def step(self, gradient: Tensor, rate: float) -> None:
        self.mean.lerp_(gradient, 0.1)
        self.square.mul_(0.995).addcmul_(gradient, gradient, value=0.005)
        self.values.addcdiv_(self.mean, self.square.sqrt().add_(1e-8), value=-rate)


def train_network(
    contexts: Tensor, words: Tensor, sizes: tuple[int, int], settings: NeuralSettings, seed: int
) -> Network:
    """Train a network to predict words from contexts. `sizes` are those of the input and the output vocabulary."""
    device = words.device
    generator = torch.Generator(device).manual_seed(seed)

    def normal(rows: int, columns: int, spread: float) -> Tensor:
        return torch.randn(rows, columns, generator=generator, device=device).mul_(spread)

    width = contexts.shape[1] * settings.embedding
    counts = torch.bincount(words, minlength=sizes[1]) + 0.5
    network = Network(
        normal(sizes[0], settings.embedding, 0.05),
        normal(width, settings.hidden, width**-0.5),
        normal(sizes[1], settings.hidden, 0.01),
        (counts / counts.sum()).log(),
    )
    optimisers = _RowAdagrad(network.embeddings), _Adam(network.layer), _RowAdagrad(network.outputs)
    steps, done = settings.epochs * math.ceil(len(words) / BATCH), 0
    for _ in range(settings.epochs):
        for rows in torch.randperm(len(words), generator=generator, device=device).split(BATCH):
            noise = take(words, torch.randint(len(words), (NOISE,), generator=generator, device=device))
            pace = min(1.0, 1.5 * (1 - done / steps))
            _step(network, optimisers, take(contexts, rows).long(), take(words, rows).long(), noise.long(), pace)
            done += 1
    return network


def _step(
    network: Network,
    optimisers: tuple[_RowAdagrad, _Adam, _RowAdagrad],
    contexts: Tensor,
    words: Tensor,
    noise: Tensor,
    pace: float,
) -> None:
    """Train on one batch. The noise follows the priors, so a word's logit is the network's score less log NOISE."""
    inputs = take(network.embeddings, contexts).flatten(1)  # [B, places * E]
    hidden = (inputs @ network.layer).relu_()  # [B, H]
    right, wrong = take(network.outputs, words), take(network.outputs, noise)  # [B, H], [NOISE, H]
    missed = (hidden * right).sum(1, keepdim=True).sub_(math.log(NOISE)).sigmoid_().sub_(1)  # [B, 1]
    fooled = (hidden @ wrong.T).sub_(math.log(NOISE)).sigmoid_()  # [B, NOISE]
    at_hidden = right.mul_(missed).addmm_(fooled, wrong).mul_(hidden.sign())
    at_inputs = at_hidden @ network.layer.T
    optimisers[0].step(contexts.view(-1), at_inputs.view(contexts.numel(), -1), INPUT_RATE * pace)
    optimisers[1].step(inputs.T @ at_hidden, DENSE_RATE * pace)
    optimisers[2].step(torch.cat([words, noise]), torch.cat([hidden * missed, fooled.T @ hidden]), OUTPUT_RATE * pace)
