"""Recordings, file readers, manifests, splits, public data sets and the simulator."""
