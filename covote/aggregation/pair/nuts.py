"""The model in PyMC, with every latent score sampled. It is slow, and approximates nothing."""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt

from covote.aggregation.evidence import NONE
from covote.aggregation.pair import priors
from covote.aggregation.pair.data import TEMPERATURE, Array, Member, PairData
from covote.aggregation.pair.mode import first_guess
from covote.aggregation.pair.parameters import ENDLESS, Layout, tags
from covote.aggregation.pair.posterior import Diagnostics, PairPosterior
from covote.core.errors import InputError, counted

Tensor = Any
CHAINS = 4
MAX_R_HAT = 1.01
MIN_DRAWS = 100 * CHAINS
MAX_TERMS = 2_000_000


def build_model(data: PairData) -> Any:
    """Return the PyMC model. Its potential `answers` has a term for each item."""
    # A case is an item with a class that it may have. Classes without gold are summed out.
    known, unknown, classes = data.known, data.unknown, data.classes
    if (terms := (len(known) + len(unknown) * classes) * classes) > MAX_TERMS:
        raise InputError(
            f"The nuts sampler would sum {terms:,} terms a step; the limit is {MAX_TERMS:,}. "
            "Use the fast sampler."
        )
    item = np.concatenate([known, unknown.repeat(classes)])
    truth = np.concatenate([data.gold[known], np.tile(np.arange(classes), len(unknown))])
    match = np.eye(classes)[truth]

    with pm.Model() as model:
        values = _parameters(data)
        rho, lead, total = values["rho"], None, pt.as_tensor(np.log(data.class_prior)[truth])
        # The second member is given the first, and observed scores must come first.
        for row in (1, 0):
            member, tag = data.members[row], tags(data)[row]
            mean = match * values[f"a_{tag}"] + (1 - match) * values.get(f"b_{tag}", 0)
            centre, spread = (0, 1) if lead is None else (rho * lead, pt.sqrt(1 - rho**2))
            if member.scores is not None:
                sigma, seen = values[f"sigma_{tag}"], data.observed[row][item]
                scores = pm.Normal.dist(mean + sigma * centre, sigma * spread)
                total += pm.logp(scores, seen).sum(axis=1)
                total += (classes - data.free_scores) * pt.log(sigma * spread)
                lead = (seen - mean) / sigma
            else:
                own = pm.Normal(f"deviates_{row}", shape=(len(data.gold), classes))
                lead = centre + spread * own[item]
                total += _answers(member.only(item), mean + lead, classes, values, tag)
        summed = pt.logsumexp(total[len(known) :].reshape((len(unknown), classes)), axis=1)
        pm.Potential("answers", pt.concatenate([total[: len(known)], summed]))
    return model


def _parameters(data: PairData) -> dict[str, Tensor]:
    values = {}
    for block in Layout(data).blocks:
        name, prior = block.name, block.prior
        if isinstance(prior, priors.Normal):
            values[name] = pm.Normal(name, 0, priors.MEAN_SD, shape=prior.size)
        elif isinstance(prior, priors.Uniform):
            values[name] = pm.Uniform(name, prior.low, prior.high, shape=1)
        elif isinstance(prior, priors.Ordered):
            # The gaps between sorted uniform values are a flat Dirichlet.
            gaps = pm.Dirichlet(f"gaps_{name}", np.ones(prior.size + 1))
            values[name] = pm.Deterministic(name, pt.cumsum(gaps)[:-1])
        else:
            a, b = name.split()
            values[a] = pm.Normal(a, 0, priors.MEAN_SD, shape=data.classes)
            values[b] = pm.ZeroSumNormal(b, priors.MEAN_SD, shape=data.classes)
    return values


def _answers(
    member: Member, scores: Tensor, classes: int, values: dict[str, Tensor], tag: str
) -> Tensor:
    """Return each case's log probability of the label and the rating."""
    chosen = np.eye(classes)[member.label]
    class_probs = pt.special.softmax(scores, axis=1)
    total = (pt.special.log_softmax(class_probs / TEMPERATURE, axis=1) * chosen).sum(axis=1)
    if not member.levels:
        return total
    suffix = "" if tag == "h" else f"_{tag}"
    delta, cutpoints = values[f"delta{suffix}"], values[f"c{suffix}"]
    edges = pt.concatenate([[-ENDLESS], cutpoints, [ENDLESS]])
    felt, unrated = (class_probs * chosen).sum(axis=1), member.level == NONE
    lower = delta * (edges[np.where(unrated, 0, member.level)] - felt)
    upper = delta * (edges[np.where(unrated, member.levels, member.level + 1)] - felt)
    return total + _log_normal_between(lower, upper)


def _log_normal_between(lower: Tensor, upper: Tensor) -> Tensor:
    """log(Φ(upper) − Φ(lower)). PyMC's ordered probit leaves logs, and underflows at large δ."""
    high = pt.minimum(pt.minimum(upper, -lower), 8)  # Mirrored into the lower tail.
    low = pt.maximum(pt.minimum(lower, -upper), pt.minimum(high, 0) - 8)
    above, below = (pm.logcdf(pm.Normal.dist(), edge) for edge in (high, low))
    return above + pt.log1mexp(below - above)


def sample_nuts(data: PairData, draws: int, rng: np.random.Generator) -> PairPosterior:
    """Run four chains, each with `draws` to tune and as many to keep."""
    layout = Layout(data)
    guess = layout.named(layout.unpack(first_guess(data))[0].flat)
    model = build_model(data)
    free = {variable.name for variable in model.free_RVs}
    logging.getLogger("pymc").setLevel(logging.ERROR)  # Its findings are reported below.
    with warnings.catch_warnings(), _interruptible() as stop_if_interrupted:
        warnings.filterwarnings("ignore", ".*link to a BLAS")  # The model multiplies no matrices.
        warnings.simplefilter("ignore", RuntimeWarning)
        trace = pm.sample(
            draws,
            tune=draws,
            chains=CHAINS,
            target_accept=0.9,
            initvals={name: value for name, value in guess.items() if name in free},
            var_names=list(guess),  # The latent scores would fill the memory.
            random_seed=int(rng.integers(2**31)),
            progressbar=sys.stderr.isatty(),
            compute_convergence_checks=False,
            callback=stop_if_interrupted,
            model=model,
        )
    named = {name: trace.posterior[name].to_numpy() for name in guess}
    diverging = trace.sample_stats["diverging"].to_numpy()
    return PairPosterior(data, layout.flattened(named), *convergence(named, diverging), diverging)


@contextmanager
def _interruptible() -> Iterator[Callable[..., None]]:
    """Make Ctrl-C end the fit. PyMC would go on to the next chain, and return what it has."""
    pressed = threading.Event()

    def check(**_: object) -> None:
        if pressed.is_set():
            raise KeyboardInterrupt

    def on_signal(*_: object) -> None:
        pressed.set()
        check()

    if threading.current_thread() is not threading.main_thread():
        yield check  # Only the main thread gets signals.
        return
    usual = signal.signal(signal.SIGINT, on_signal)
    try:
        yield check
    finally:
        signal.signal(signal.SIGINT, usual)
        check()


def convergence(named: dict[str, Array], diverging: Array) -> tuple[Diagnostics, list[str]]:
    """Judge draws of (chain, draw, value). Returns the worst figures, and warnings."""
    chains = {
        f"{name}[{at}]" if values.shape[-1] > 1 else name: values[..., at]
        for name, values in named.items()
        for at in range(values.shape[-1])
    }
    with np.errstate(all="ignore"):  # A chain that never moved has no R-hat.
        r_hats = {name: np.nan_to_num(az.rhat(own), nan=np.inf) for name, own in chains.items()}
        sizes = {name: np.nan_to_num(az.ess(own)) for name, own in chains.items()}
    unsettled, scarce = max(r_hats, key=r_hats.__getitem__), min(sizes, key=sizes.__getitem__)
    divergences, found = int(diverging.sum()), []
    if divergences:
        found.append(
            f"{counted(divergences, 'transition')} diverged, so the draws may be biased. "
            "Compare them with the fast sampler's."
        )
    if r_hats[unsettled] > MAX_R_HAT:
        found.append(
            f"The chains disagree: R-hat is {r_hats[unsettled]:.3f} for {unsettled}, above "
            f"{MAX_R_HAT}. Raise --draws."
        )
    if sizes[scarce] < MIN_DRAWS:
        found.append(
            f"The effective sample size is {sizes[scarce]:.0f} for {scarce}, below "
            f"{MIN_DRAWS}. Raise --draws."
        )
    diagnostics: Diagnostics = {
        "method": "NUTS",
        "effective_draws": float(sizes[scarce]),
        "r_hat": float(r_hats[unsettled]),
        "divergences": divergences,
    }
    return diagnostics, found
