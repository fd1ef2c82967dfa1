"""The CNN-LSTM baseline in PyTorch, on its fused LSTM kernel."""

import torch
import torch.nn.functional as F

from benchmarks.twins.signal import standardised
from benchmarks.twins.weights import batch_norm, conv1d, dense


def _block(w, x, size, stride, pool):
    x = conv1d(w / "conv", x, size, stride)
    x = batch_norm(w / "norm", x.flatten(0, 1)).view_as(x)
    return F.relu(x.unflatten(1, (-1, 2)).amax(2) if pool else x)


@torch.compiler.disable
def _lstm(w, x):
    zeros = x.new_zeros(1, len(x), x.shape[2])
    bias = w["input/bias"]
    weights = [w["input/kernel"], w["kernel"], bias, torch.zeros_like(bias)]
    return torch.lstm(x, (zeros, zeros), weights, True, 1, 0.0, True, False, True)[0]


def objective(w, source, labels):
    front = w / "network/encoder/front"
    x = _block(front / "stem_64", standardised(source).transpose(1, 2), 64, 8, True)
    x = _block(front / "last", _block(front / "middle", x, 3, 1, True), 3, 1, False)
    features = _lstm(w / "network/encoder/lstm", x).mean(1)
    return F.cross_entropy(dense(w / "network/classifier", features), labels)
