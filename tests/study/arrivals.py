"""Runs in other processes, which must be able to import it by name."""

from concurrent.futures import ThreadPoolExecutor

from covote.study.folder import open_study
from covote.study.participants.participation import Participation
from covote.study.refusals import StudyFullError
from tests.studies import start

barriers = []


def keep_barrier(barrier):
    barriers.append(barrier)


def arrive_together(folder, prefix):
    """The tokens of 25 people who start at one moment; None for whoever found it full."""
    with open_study(folder) as study, ThreadPoolExecutor(25) as pool:
        participation = Participation(study)

        def arrive(number):
            barriers[0].wait(timeout=120)
            try:
                return start(participation, f"{prefix}{number}")
            except StudyFullError:
                return None

        return list(pool.map(arrive, range(25)))
