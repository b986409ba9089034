"""Why a participant's request was not carried out. Nothing is stored when one is raised."""


class RefusalError(Exception):
    code = "refused"


class MalformedError(RefusalError):
    code = "malformed"


class UnknownTokenError(RefusalError):
    code = "unknown"

    def __init__(self) -> None:
        super().__init__("This study does not know that participant.")


class OutOfTurnError(RefusalError):
    """The request does not fit the participant's stage; another tab may have moved on."""

    code = "out-of-turn"


class StudyFullError(RefusalError):
    code = "full"


class ClosedError(RefusalError):
    code = "closed"


class NoRoomError(RefusalError):
    """While they were away, the money that was kept for them went to someone else."""

    code = "no-room"


class EndedError(RefusalError):
    """Recruiting closed too long ago for them to go on."""

    code = "ended"


class BadLinkError(RefusalError):
    code = "bad-link"


class BarredError(RefusalError):
    """The worker took part in a study that this one was copied from."""

    code = "barred"


class TooFastError(RefusalError):
    code = "too-fast"


class StaleServerError(RefusalError):
    """The design changed after this server loaded it."""

    code = "stale"
