"""What every neural method shares, so that a method's own file holds only its objective."""

from jaxgear.methods.neural.method import NeuralMethod, Objective, Windows, classification, ramp
from jaxgear.methods.neural.network import Network, Outputs

__all__ = ["Network", "NeuralMethod", "Objective", "Outputs", "Windows", "classification", "ramp"]
