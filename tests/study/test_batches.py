import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from covote.study.database import get_fact, set_fact
from covote.study.database.batches import Batches
from covote.study.refusals import OutOfTurnError

pytestmark = pytest.mark.both_engines


@pytest.mark.parametrize(("fault", "kept"), [(OutOfTurnError, "yes"), (OSError, "")])
def test_a_write_is_acknowledged_only_if_its_batch_commits(study, fault, kept):
    batches, started, release = Batches(study.database), Event(), Event()

    def fail(_):
        raise fault

    with ThreadPoolExecutor(3) as pool:
        pool.submit(batches.write, lambda _: (started.set(), release.wait(60)))
        started.wait(60)
        good = pool.submit(batches.write, lambda connection: set_fact(connection, "kept", "yes"))
        bad = pool.submit(batches.write, fail)
        while len(batches._waiting) < 2:
            time.sleep(0.001)
        release.set()
    assert isinstance(bad.exception(), fault)
    assert (good.exception() is None) == bool(kept)
    assert batches.write(lambda connection: get_fact(connection, "kept")) == kept
