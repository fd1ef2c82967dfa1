"""Kernel losses in PyTorch: from the Gram matrix, and by the usual broadcasting."""

import torch
import torch.nn.functional as F


def gram_distances(x):
    x = x - x.mean(0).detach()
    norms = (x * x).sum(1)
    return torch.addmm(norms[:, None] + norms[None], x, x.T, alpha=-2)


def broadcast_distances(x):
    return ((x[None] - x[:, None]) ** 2).sum(2)


def kernel(source, target, distances):
    squared = distances(torch.cat([source, target]))
    n = len(squared)
    gaussian = torch.exp(squared * (-(n * n - n) / (4 * squared.detach().sum())))
    total = gaussian
    for _ in range(4):
        gaussian = gaussian * gaussian
        total = total + gaussian
    return total


def mmd(source, target, distances=gram_distances):
    n, m = len(source), len(target)
    weights = torch.cat([source.new_full((n,), 1 / n), source.new_full((m,), -1 / m)])
    return weights @ kernel(source, target, distances) @ weights


def one_hot(labels, classes):
    return (labels[:, None] == torch.arange(classes, device=labels.device)).float()


def lmmd(source, target, labels, probs, distances=gram_distances):
    probs = probs.detach()
    members = one_hot(labels, probs.shape[1])
    shared = (members.sum(0) > 0) & (one_hot(probs.argmax(1), probs.shape[1]).sum(0) > 0)
    weights = torch.cat([F.normalize(members, 1, 0), -F.normalize(probs, 1, 0)]) * shared
    total = (weights * (kernel(source, target, distances) @ weights)).sum()
    return total / shared.sum().clamp(min=1)


def cmmd(source, target, labels, target_labels, classes):
    return lmmd(source, target, labels, one_hot(target_labels, classes))


def adversarial(source_logits, target_logits):
    return (F.softplus(-source_logits).mean() + F.softplus(target_logits).mean()) / 2


def reverse(x):
    """Gradient reversal as arithmetic, which torch.compile fuses."""
    return 2 * x.detach() - x
