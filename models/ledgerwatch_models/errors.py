"""Errors that are shown as one message, with no traceback."""


class InputError(ValueError):
    """Bad input or usage. The message names the place and the cause."""


class ServiceError(Exception):
    """A fault that an operator must see to. The message says what happened and what to do."""
