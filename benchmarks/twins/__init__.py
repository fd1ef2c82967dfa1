"""The same models and losses in idiomatic PyTorch, on weights shared with the JAX ones."""
