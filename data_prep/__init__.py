"""Downloads, verifies and converts the public data sets."""
