"""The errors that entry points show as one line, without a traceback."""


class JaxgearError(Exception):
    """A failure the user can act on. The message names the cause and the remedy."""


class InputError(JaxgearError, ValueError):
    """A file, array or option that cannot be used as given."""
