"""Flax Linen encoders and heads, and the fast layers they share."""
