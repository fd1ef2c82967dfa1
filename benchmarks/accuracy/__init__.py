"""The default method's accuracy on real recordings, through the public API."""
