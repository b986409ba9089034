"""Multinomial logistic regression on a few sources of logits, where the class may be uncertain."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.softmax import blocks, softmax, weighted_sum

MISSING_INFORMATION = 0.8  # From 0, a slow but sure EM step, to 1, a full Newton step.
MAX_STEP = 1.0  # As the spread of the change in an item's logits.
SETTLED = 0.1  # A step shorter than this is the last, and goes unchecked.
MAX_HALVINGS = 6
# With more, the intercepts hardly bear on each other, and working out how takes classes² an item.
MAX_COUPLED_CLASSES = 100


@dataclass(frozen=True)
class Regression:
    """An item's class has the prior softmax(weights · sources + intercepts).

    The coefficients are the weights followed by the intercepts, with independent normal priors.
    """

    sources: Floats  # (source, class, item)
    likelihood: Floats  # (class, item) of what was observed: one-hot for gold, broad for votes.
    prior_mean: Floats
    prior_sd: Floats

    def find_mode(self, start: Floats, steps: int) -> Floats:
        """Take Newton's steps from `start` towards the coefficients' posterior mode."""
        coefficients = start
        for _ in range(steps):
            height, gradient, complete, missing = self._derivatives(coefficients)
            step = self._newton_step(gradient, complete - MISSING_INFORMATION * missing)
            length = np.sqrt(abs(step @ complete @ step) / max(self.sources.shape[2], 1))
            step /= max(1.0, float(length) / MAX_STEP)
            if length < SETTLED and np.abs(step).max() < 3 * SETTLED:
                return np.asarray(coefficients + step)
            for _ in range(MAX_HALVINGS):
                if self.log_posterior(coefficients + step) >= height:
                    break
                step /= 2
            coefficients = coefficients + step
        return coefficients

    def log_posterior(self, coefficients: Floats) -> float:
        total = self._log_prior(coefficients)
        for block in self._blocks():
            prior = softmax(linear(coefficients, self.sources[:, :, block]), overwrite=True)
            total += np.log((prior * self.likelihood[:, block]).sum(axis=0)).sum(dtype=float)
        return float(total)

    def log_evidence(self, mode: Floats) -> float:
        """Return Laplace's approximation to the marginal likelihood, for known classes."""
        height, _, complete, _ = self._derivatives(mode)
        scaled = complete * np.outer(self.prior_sd, self.prior_sd) + np.eye(len(mode))
        return float(height - np.linalg.slogdet(scaled)[1] / 2)

    @property
    def _coupled(self) -> int:
        """How many coefficients have terms off the information's diagonal. They come first."""
        count, classes, _ = self.sources.shape
        return int(count + classes if classes <= MAX_COUPLED_CLASSES else count)

    def _newton_step(self, gradient: Floats, information: Floats) -> Floats:
        """Away from the mode the curvature need not be positive, so its absolute value is taken."""
        precision, block = self.prior_sd**-2.0, slice(self._coupled)
        step: Floats = gradient / (np.abs(information.diagonal()) + precision)
        sizes, axes = np.linalg.eigh(information[block, block])
        curvature = (axes * np.abs(sizes)) @ axes.T + np.diag(precision[block])
        step[block] = np.linalg.solve(curvature, gradient[block])
        return step

    def _derivatives(self, coefficients: Floats) -> tuple[float, Floats, Floats, Floats]:
        """Return the log posterior, its gradient, and the complete and the missing information."""
        count, size = len(self.sources), len(coefficients)
        height, intercepts = self._log_prior(coefficients), np.arange(count, size)
        gradient = (self.prior_mean - coefficients) / self.prior_sd**2
        complete, missing = np.zeros((2, size, size))
        for block in self._blocks():
            part = np.ascontiguousarray(self.sources[:, :, block])
            prior = softmax(linear(coefficients, part), overwrite=True)
            posterior = prior * self.likelihood[:, block]
            chances = posterior.sum(axis=0)
            posterior /= chances
            height += float(np.log(chances).sum(dtype=float))
            for sign, shares, covariance in ((-1, prior, complete), (1, posterior, missing)):
                weighted = part * shares
                means, totals = weighted.sum(axis=1), shares.sum(axis=1)
                gradient += sign * np.append(means.sum(axis=1), totals)
                squares = weighted.reshape(count, -1) @ part.reshape(count, -1).T
                covariance[:count, :count] += squares - means @ means.T
                covariance[intercepts, intercepts] += totals
                if self._coupled == count:
                    covariance[intercepts, intercepts] -= np.einsum("ki,ki->k", shares, shares)
                    continue
                across = weighted.sum(axis=2) - means @ shares.T
                covariance[:count, count:] += across
                covariance[count:, :count] += across.T
                covariance[count:, count:] -= shares @ shares.T
        return height, gradient, complete, missing

    def _log_prior(self, coefficients: Floats) -> float:
        return -float((((coefficients - self.prior_mean) / self.prior_sd) ** 2).sum()) / 2

    def _blocks(self) -> list[slice]:
        count, classes, items = self.sources.shape
        return blocks(items, min(count * classes, 250))


def linear(coefficients: Floats, sources: Floats) -> Floats:
    """Return weights · sources + intercepts, as (class, item)."""
    logits = weighted_sum(coefficients[: len(sources)], sources)
    logits += coefficients[len(sources) :, None].astype(np.float32)
    return logits
