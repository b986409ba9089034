"""Runs fits on this machine's cores or a Dask cluster, saving each as it ends."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from joblib import Parallel, delayed, parallel_config

from covote.aggregation.complementarity.fits import Fit, run_fit, saved_path
from covote.aggregation.pair.data import PairData
from covote.core.errors import InputError, counted
from covote.core.progress import progress

CONNECT_SECONDS = 10
Pending = Mapping[str, Callable[[], PairData]]  # Built late, since all at once would fill memory.


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Choose where `run_fits` works inside the block. By default that is every core."""
    if scheduler is None:
        with parallel_config("loky", n_jobs=jobs or -1, inner_max_num_threads=1):
            yield
        return
    if jobs:
        raise InputError("Give --jobs for this machine or --scheduler for a cluster, not both.")
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("--scheduler needs Dask: pip install 'covote[cluster]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that "
            "`dask scheduler` printed."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The cluster has no workers. Start some: dask worker {scheduler} --nthreads 1"
            ) from None
        with parallel_config("dask", n_jobs=-1):
            yield


def saved_fits(pending: Pending, folder: Path) -> dict[str, Fit]:
    """Return the fits that an earlier run finished."""
    return {key: fit for key in pending if (fit := Fit.load(saved_path(folder, key)))}


def run_fits(pending: Pending, folder: Path) -> dict[str, Fit]:
    if not pending:
        return {}
    calls = (delayed(run_fit)(key, build()) for key, build in pending.items())
    ended = Parallel(return_as="generator_unordered", batch_size=1, max_nbytes=None)(calls)
    fits = {}
    for key, fit in progress(ended, f"Running {counted(len(pending), 'fit')}", len(pending)):
        fit.save(saved_path(folder, key))
        fits[key] = fit
    return fits
