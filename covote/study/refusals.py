"""Why a participant's request was not carried out. Nothing is stored when one is raised."""


class RefusalError(Exception):
    code = "refused"
    status = 409  # of the HTTP reply


class MalformedError(RefusalError):
    code = "malformed"
    status = 400


class UnknownTokenError(RefusalError):
    code = "unknown"
    status = 401

    def __init__(self) -> None:
        super().__init__("This study does not know that participant.")


class OutOfTurnError(RefusalError):
    """The request does not fit the participant's stage; another tab may have moved on."""

    code = "out-of-turn"


class SeenError(RefusalError):
    """A picture with a limit of time has had its one showing."""

    code = "seen"


class NothingLeftError(RefusalError):
    """A team's member has been dealt every picture that there is so far."""

    code = "nothing-left"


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
    status = 403


class UsedLinkError(RefusalError):
    """Someone has begun under this id, and nothing shows that it is the caller."""

    code = "used"
    status = 403


class UnlistedError(RefusalError):
    """The recruiter says that it did not send this person."""

    code = "unlisted"
    status = 403


class BarredError(RefusalError):
    """The worker took part in a study that this one was copied from."""

    code = "barred"
    status = 403


class TooFastError(RefusalError):
    code = "too-fast"
    status = 429


class StaleServerError(RefusalError):
    """The design changed after this server loaded it."""

    code = "stale"
    status = 503
