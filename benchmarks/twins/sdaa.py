"""SDAA in PyTorch."""

import torch
import torch.nn.functional as F

from benchmarks.twins import losses
from benchmarks.twins.signal import standardised, stft
from benchmarks.twins.weights import batch_norm, dense


def spectrogram(windows):
    spectrum = torch.view_as_real(stft(F.pad(standardised(windows)[:, 0], (32, 32)), 128, 64))
    return 0.5 * torch.log(spectrum[:, None, 1:].square().sum(-1) / 48 + 1e-6)


def resnet18(w, images, train):
    def normalised(w, name, x, stride=1):
        kernel = w[f"{name}/kernel"]
        y = F.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return batch_norm(w / f"{name}_norm", y, train)

    x = images.contiguous(memory_format=torch.channels_last)
    x = F.relu(F.max_pool2d(normalised(w, "stem", x, 2), 3, 2, 1))
    for stage in range(4):
        for index in range(2):
            block, stride = w / f"stage_{stage}_{index}", 2 if stage and not index else 1
            y = normalised(block, "second", F.relu(normalised(block, "first", x, stride)))
            x = F.relu(y + (x if stride == 1 else normalised(block, "shortcut", x, stride)))
    return x.mean((2, 3))


def network(w, windows, train=True):
    features = resnet18(w / "encoder", spectrogram(windows), train)
    return features, dense(w / "classifier", features)


def class_discriminators(w, features, probs):
    projected = dense(w / "hidden", features).unflatten(1, (probs.shape[1], -1))
    hidden = F.relu(projected * probs[:, :, None] + w["hidden_bias"].T)
    return (hidden * w["out_kernel"].T).sum(-1) + w["out_bias"]


def objective(w, method, source, labels, target, ramp):
    n = len(source)
    features, logits = network(w / "network", torch.cat([source, target]))
    classes = logits.shape[1]
    probs = logits.detach().softmax(1)
    verdicts = class_discriminators(w / "class_discriminators", losses.reverse(features), probs)
    joint = classes * losses.adversarial(verdicts[:n], verdicts[n:])
    joint += losses.cmmd(features[:n], features[n:], labels, probs[n:].argmax(1), classes)
    return F.cross_entropy(logits[:n], labels) + ramp * method.alignment_weight * joint
