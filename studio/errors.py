"""Expected failures. Each message is written for the user, and each front end catches them once."""


class StudioError(Exception):
    """The job cannot be done, for the reason in the message."""


class EditRefused(StudioError):
    """An edit would not give exactly the intended data, so nothing changed."""


class NothingToDo(EditRefused):
    """Not a fault: there is nothing to undo, to fix or to show."""


class ChangedOnDisk(StudioError):
    """Saving would overwrite text that someone else wrote."""


class ConnectionFailed(StudioError):
    """A source could not be opened."""


class PasswordNeeded(ConnectionFailed):
    """The server wants a password, or refused the one it was given."""


class QueryFailed(StudioError):
    """A statement failed. `own_fault` is false when any statement would have: a lock, a timeout, a lost connection."""

    def __init__(self, message: str, *, own_fault: bool = True) -> None:
        super().__init__(message)
        self.own_fault = own_fault


class Cancelled(StudioError):
    """The user stopped the job."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")
