"""SSMCL-DA in PyTorch."""

import functools

import torch
import torch.nn.functional as F

from benchmarks.twins import losses
from benchmarks.twins.signal import standardised
from benchmarks.twins.weights import batch_norm, conv1d, dense, layer_norm, mlp

gelu = functools.partial(F.gelu, approximate="tanh")


def attention(w, x):
    kernels = [F.pad(w[f"kernel_{size}"], ((33 - size) // 2,) * 2) for size in (3, 11, 33)]
    responses = F.relu(F.conv1d(x, torch.cat(kernels)[:, None], padding=16))
    fused, score = (torch.cat([w["fusion"], w["score"]]) @ responses).split(1, dim=1)
    return (x + fused) * 2 * torch.sigmoid(score)


def bottleneck(w, x, y, pool):
    """``x`` plus the MLP of ``y``, averaged over ``pool`` steps before the last product."""
    hidden = gelu(dense(w / "mlp/hidden", layer_norm(w / "norm", y)))
    if pool > 1:
        x, hidden = (part.unflatten(1, (-1, pool)).mean(2) for part in (x, hidden))
    return x + dense(w / "mlp/out", hidden)


def convnext_block(w, x, pool):
    channels_last = x.transpose(1, 2)[:, :, None]
    kernel, bias = w["depthwise/kernel"][:, None, None], w["depthwise/bias"]
    y = F.conv2d(channels_last, kernel, bias, padding=(0, 3), groups=x.shape[2])
    return bottleneck(w, x, y[:, :, 0].transpose(1, 2), pool)


def transformer_block(w, x, pool):
    y = layer_norm(w / "attention_norm", x)
    heads = [
        dense(w / "attention" / name, y).unflatten(2, (4, -1)).transpose(1, 2)
        for name in ("query", "key", "value")
    ]
    mixed = F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
    x = x + dense(w / "attention/out", mixed)
    return bottleneck(w, x, x, pool)


def encoder(w, windows, train=True):
    x = conv1d(w / "stem", windows.transpose(1, 2), 64, 8)
    x = gelu(batch_norm(w / "stem_norm", x.flatten(0, 1), train)).view_as(x)
    for stage, depth in enumerate((1, 2)):
        for block in range(depth):
            x = convnext_block(w / f"stage_{stage}_{block}", x, 4 if block == depth - 1 else 1)
        x = dense(w / f"widen_{stage}", x)
    rates = 10_000 ** -(torch.arange(96, device=x.device) / 96)
    angles = torch.arange(x.shape[1], device=x.device)[:, None] * rates
    x = x + torch.cat([angles.sin(), angles.cos()], 1)
    for block in range(3):
        x = transformer_block(w / f"transformer_{block}", x, x.shape[1] if block == 2 else 1)
    return batch_norm(w / "norm", x[:, 0], train)


def network(w, windows, is_target, train=True):
    x = encoder(w / "encoder", attention(w / "attention", standardised(windows)), train)
    first = mlp(w / "correction_0", x)
    pooled = x + is_target * first
    x = F.relu(dense(w / "hidden", pooled))
    second = mlp(w / "correction_1", x)
    hidden = x + is_target * second
    return (pooled, hidden), (first, second), dense(w / "classifier", hidden)


def pretraining(w, views):
    def head(w, x):
        return dense(w / "out", F.relu(batch_norm(w / "hidden_norm", dense(w / "hidden", x))))

    features = encoder(w / "network/encoder", torch.cat(views))
    h1, h2 = (
        batch_norm(w / "projector/out_norm", head(w / "projector", z)) for z in features.chunk(2)
    )
    p1, p2 = head(w / "predictor", h1), head(w / "predictor", h2)
    return -(F.cosine_similarity(p1, h2.detach()) + F.cosine_similarity(p2, h1.detach())).mean() / 2


def fine_tuning(w, method, source, labels, target, subset, ramp):
    n = len(source)
    windows = torch.cat([source, target])
    is_target = (torch.arange(len(windows), device=windows.device) >= n)[:, None]
    features, corrections, logits = network(w / "network", windows, is_target)
    log_probs = F.log_softmax(logits[n:], 1)
    probs = log_probs.exp()
    adaptation = -method.entropy_weight * (probs * log_probs).sum(1).mean()
    for layer, h in enumerate(features):
        discriminator = w / f"discriminator_{layer}"
        verdicts = mlp(discriminator, h.detach())
        adaptation += (
            method.adversarial_weight * F.softplus(-mlp(discriminator.frozen(), h[n:])).mean()
        )
        adaptation += method.lmmd_weight * losses.lmmd(h[:n], h[n:], labels, probs)
        adaptation += method.adversarial_weight * losses.adversarial(verdicts[:n], verdicts[n:])
    sizes = sum((term[:n] ** 2).sum(1) for term in corrections)
    regulariser = (subset * sizes).sum() / subset.sum().clamp(min=1)
    supervised = F.cross_entropy(logits[:n], labels)
    return supervised + ramp * adaptation + method.regulariser_weight * regulariser
