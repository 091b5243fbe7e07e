"""The one error that users are expected to fix themselves."""


class InputError(ValueError):
    """Bad input or usage. The message names the place and the cause."""
