"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """Bad input. The message names the cause, the place and the remedy; commands print it and exit with 2."""
