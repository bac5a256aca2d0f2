"""What a call can raise. The message says what failed, where, and what to do next."""


class Error(Exception):
    """A change that raises any of these but OutcomeUnknownError is not in the table."""


class UsageError(Error, ValueError):
    """The request itself is wrong: an option, a name, a predicate."""


class InvalidError(Error):
    """Bad input, a corrupt file, or a feature that Calve refuses."""


class NotFoundError(Error):
    """No such table, namespace, snapshot or file."""


class AlreadyExistsError(Error):
    """The name or location is taken."""


class ConflictError(Error):
    """Another writer's change rules this one out."""


class StorageError(Error):
    """Storage refused, and will again until someone acts: a full disk, no permission."""


class UnavailableError(Error):
    """A passing fault. The same call may work later."""


class OutcomeUnknownError(Error):
    """The commit may or may not have been applied. Look at the table before repeating it."""


# In the order of calve::ErrorKind.
BY_KIND = (
    UsageError,
    InvalidError,
    NotFoundError,
    AlreadyExistsError,
    ConflictError,
    StorageError,
    UnavailableError,
    OutcomeUnknownError,
)
