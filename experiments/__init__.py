"""The papers' experiments: ``python -m experiments.ssmcl_da``, ``.sdaa`` and ``.grid``."""
