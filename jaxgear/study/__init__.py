"""The papers' experiments: one task at a time, or a grid of them. ``experiments`` is their CLI."""
