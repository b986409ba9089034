"""How far a set of draws can be trusted. ArviZ has both measures, but takes longer to import
than a whole fit; the tests compare ours with its."""

import numpy as np

from covote.aggregation.pair.data import Array


def pareto_smooth(log_ratios: Array) -> tuple[Array, float]:
    """Return importance weights with the largest smoothed, and the shape k of their tail.

    This is Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry), with
    the tail fitted by the method of Zhang and Stephens.
    """
    weights = np.exp(log_ratios - log_ratios.max())
    count = int(np.ceil(min(len(weights) / 5, 3 * np.sqrt(len(weights)))))
    order = np.argsort(weights)
    tail, floor = order[-count:], weights[order[-count - 1]]
    excess = weights[tail] - floor
    quartile = excess[int(count / 4 + 0.5) - 1]
    if not quartile > 1e-100:
        return weights / weights.sum(), np.inf
    grid = np.arange(30 + int(np.sqrt(count))) + 0.5
    rates = 1 / excess[-1] + (1 - np.sqrt(len(grid) / grid)) / (3 * quartile)
    shapes = np.log1p(-np.outer(rates, excess)).mean(axis=1)
    fit = count * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(fit - fit.max()))
    shape = np.log1p(-rate * excess).mean()
    scale, k = -shape / rate, (count * shape + 5) / (count + 10)
    survival = 1 - (np.arange(count) + 0.5) / count
    weights[tail] = np.minimum(floor + scale * (survival**-k - 1) / k, 1)
    return weights / weights.sum(), float(k)


def effective_draws(chain: Array) -> Array:
    """Return each column's effective sample size, by Geyer's initial monotone sequence."""
    count = len(chain)
    spectrum = np.fft.rfft(chain - chain.mean(axis=0), 2 * count, axis=0)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2, axis=0)[: count // 2 * 2]
    moved = np.ptp(chain, axis=0) > 0
    pairs = (covariances[::2] + covariances[1::2]) / np.where(moved, covariances[0], 1)
    time = 2 * np.minimum.accumulate(np.maximum(pairs, 0), axis=0).sum(axis=0) - 1
    return np.where(moved, count / np.maximum(time, 1), 1.0)
