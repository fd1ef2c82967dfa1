"""The accuracies, in percent, that the two papers report on their own recordings."""

from jaxgear.study.experiment import PAPERS

_SDAA_METHODS = ("resnet18", "dan", "ddan", "daan", "sdaa")
_SDAA = {  # Tables 9 and 10.
    "Vin_to_V1": (59.5, 76.2, 70.4, 83.7, 95.3),
    "Vin_to_V2": (57.5, 77.3, 68.5, 86.7, 96.5),
    "Vin_to_V3": (56.4, 75.9, 77.2, 82.6, 95.9),
    "V1_to_V2": (43.3, 76.2, 74.7, 83.4, 97.2),
    "V2_to_V1": (44.9, 75.8, 73.5, 83.6, 96.8),
    "V1_to_V3": (39.8, 72.7, 71.3, 85.8, 97.5),
    "V3_to_V1": (40.3, 71.6, 70.5, 84.9, 97.1),
    "V2_to_V3": (46.7, 75.4, 83.6, 86.3, 96.9),
    "V3_to_V2": (48.3, 76.5, 82.3, 87.1, 97.3),
    "Bin_to_B1": (53.3, 74.2, 65.4, 87.6, 93.6),
    "Bin_to_B2": (51.9, 75.3, 63.5, 83.5, 95.8),
    "Bin_to_B3": (49.8, 75.9, 68.2, 82.8, 94.7),
    "B1_to_B2": (42.4, 75.1, 73.7, 82.1, 95.9),
    "B2_to_B1": (43.5, 74.2, 74.3, 81.7, 94.6),
    "B1_to_B3": (39.6, 70.8, 67.4, 85.5, 94.8),
    "B3_to_B1": (40.2, 69.9, 68.8, 84.3, 95.7),
    "B2_to_B3": (45.3, 77.3, 84.2, 86.3, 96.7),
    "B3_to_B2": (46.5, 78.8, 84.7, 86.4, 95.2),
}
_SSMCL_DA = {  # The figures in the text; the ablation's follow from the gains stated there.
    ("A_to_A", 80): {"cnn-transformer": 82.99, "mscnn-lstm-attention": 98.87, "ssmcl-da": 99.80},
    ("B_to_C", 80): {
        "mscnn-lstm-attention": 94.38,
        "ssmcl-da": 99.18,
        "CNN": 80.35,
        "CNN + contrastive": 85.89,
        "CNN + adaptation": 90.33,
        "CNN + both": 94.21,
        "hybrid": 89.88,
        "hybrid + adaptation": 95.14,
    },
    ("3_to_0", 100): {"ssmcl-da": 99.86},
}


def accuracy(paper: str, task: str, labels: int, column: str) -> float | None:
    """The published figure for a method or an ablation's row, if the paper gives one."""
    if paper == "ssmcl-da":
        return _SSMCL_DA.get((task, labels), {}).get(column)
    if task not in _SDAA or labels != PAPERS[paper].labels:
        return None
    return dict(zip(_SDAA_METHODS, _SDAA[task], strict=True)).get(column)
