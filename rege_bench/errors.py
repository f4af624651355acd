"""The error that a user can fix, as opposed to a fault of the program."""


class RegeError(ValueError):
    """Bad input or an impossible request. The command prints it without a traceback."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise RegeError(message)
