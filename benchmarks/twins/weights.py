"""Flax variables as PyTorch tensors, and the layers that use them."""

import numpy as np
import torch
import torch.nn.functional as F


def in_torch_layout(array):
    """A Flax kernel as PyTorch keeps it: outputs first, and images channels-last in memory."""
    tensor = torch.tensor(np.asarray(array))
    if tensor.ndim == 4:
        return tensor.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    return tensor.T.contiguous() if tensor.ndim == 2 else tensor


class Weights:
    """The tensors under one path of a Flax tree; ``weights / "name"`` goes one level down."""

    def __init__(self, tensors, prefix=""):
        self.tensors, self.prefix = tensors, prefix

    @classmethod
    def from_flax(cls, variables, device="cpu"):
        from flax.traverse_util import flatten_dict  # The twins' own script does without JAX.

        tensors = {}
        for kind, tree in variables.items():
            for path, array in flatten_dict(tree, sep="/").items():
                tensors[path] = in_torch_layout(array).to(device).requires_grad_(kind == "params")
        return cls(tensors)

    def parameters(self):
        return {path: tensor for path, tensor in self.tensors.items() if tensor.requires_grad}

    def frozen(self):
        own = {path: t.detach() for path, t in self.tensors.items() if path.startswith(self.prefix)}
        return Weights(own, self.prefix)

    def __truediv__(self, name):
        return Weights(self.tensors, f"{self.prefix}{name}/")

    def __getitem__(self, name):
        return self.tensors[self.prefix + name]

    def get(self, name):
        return self.tensors.get(self.prefix + name)


def dense(w, x):
    return F.linear(x, w["kernel"], w.get("bias"))


def mlp(w, x):
    return dense(w / "out", F.relu(dense(w / "hidden", x)))


def layer_norm(w, x):
    return F.layer_norm(x, x.shape[-1:], w["scale"], w["bias"])


def batch_norm(w, x, train=True):
    return F.batch_norm(x, w["mean"], w["variance"], w["scale"], w["bias"], train)


def conv1d(w, x, size, stride):
    """[batch, time, channels] in and out, which spares the layers around it a transpose."""
    margin = size - stride
    padded = F.pad(x, (0, 0, margin // 2, margin - margin // 2)).flatten(1)
    return dense(w / "taps", padded.unfold(1, size * x.shape[2], stride * x.shape[2]))
