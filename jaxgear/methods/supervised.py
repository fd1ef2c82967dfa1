"""The papers' baselines that do not adapt: an encoder and a classifier."""

from dataclasses import dataclass
from typing import ClassVar

from jaxgear.errors import InputError
from jaxgear.methods.neural import NeuralMethod
from jaxgear.methods.sdaa import ResNetSchedule


@dataclass(frozen=True)
class Cnn(NeuralMethod):
    adapt: bool = False

    has_own_backbone: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.adapt:
            raise InputError(f"Choose a method that adapts, and set its encoder to {self.encoder}.")


@dataclass(frozen=True)
class CnnLstm(Cnn):
    encoder: str = "cnn-lstm"


@dataclass(frozen=True)
class CnnBiGru(Cnn):
    encoder: str = "cnn-bigru"


@dataclass(frozen=True)
class CnnTransformer(Cnn):
    encoder: str = "cnn-transformer"


@dataclass(frozen=True)
class MscnnLstmAttention(Cnn):
    encoder: str = "mscnn-lstm-attention"


@dataclass(frozen=True)
class ResNet18(ResNetSchedule, Cnn):
    adapt: bool = False
