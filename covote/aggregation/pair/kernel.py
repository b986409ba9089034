"""The probability of a label and a confidence, with the latent scores integrated out.

A cell is one question: given these mean scores, how likely are these answers? It is answered by
importance sampling, in blocks of `DRAWS` lattice points. For each draw,

1. the classes that were not chosen get normal scores, shifted towards where they matter;
2. the noise in the confidence is drawn, which turns the rating into a window on γ_y;
3. the chosen class's score is drawn from a logistic curve cut to that window.

So the estimate is smooth in every parameter, however sharp the cutpoints are, and its exact
gradient comes from running the steps backwards. A second latent member is drawn given the first.
Every inner loop runs over the draws, and is vectorised.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.pair.data import TEMPERATURE
from covote.aggregation.pair.lattice import DRAWS, OFFSETS, ROTATIONS, STRIDES
from covote.aggregation.pair.simd import compiled, exp, f32, i32, inlined, log

SHARPNESS = f32(1 / TEMPERATURE)
WIDTH = f32(0.6)  # Of the logistic proposal, in standard deviations of a score.
LOG_WIDTH_OVER_ROOT_TWO_PI = f32(np.log(WIDTH / np.sqrt(2 * np.pi)))
ONE, HALF, ZERO = f32(1), f32(0.5), f32(0)
EDGE, FAR, TINY = f32(1e-6), f32(30), f32(1e-30)

# After a member's means come the derivatives of these, in the gradient.
LOWER, UPPER, NOISE, SPREAD, RHO = range(5)
EXTRAS = 5


def _lanes(names: str) -> np.dtype[np.void]:
    # Records, so that the compiler knows that these arrays do not overlap.
    return np.dtype([(name, f32, (DRAWS,)) for name in names.split()])


CLASS_LANES = _lanes("lead deviate odds rival")  # `lead` is the first member's deviate.
MEMBER_LANES = _lanes(
    "log_weight uniform jitter total centre lower upper below above lower_derivative "
    "upper_derivative mass chosen gamma doubt rivals rival_odds through_rivals through_total passed"
)
BLOCK_LANES = _lanes("weight")
Lanes = Any
Floats = NDArray[np.float32]


@inlined
def _place(key: np.uint64, block: int, slot: int) -> np.uint64:
    """Where in the lattice's table one coordinate's points start, in one block of a cell."""
    u64 = np.uint64
    mixed = key + u64(slot + 1) * u64(0x9E3779B97F4A7C15)  # SplitMix64.
    mixed = (mixed ^ (mixed >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> u64(27))) * u64(0x94D049BB133111EB)
    mixed += u64(block) * STRIDES[u64(slot) % u64(STRIDES.size)]
    shift = (mixed >> u64(32)) * u64(DRAWS * OFFSETS) >> u64(32)
    dimension = u64(slot) % u64(ROTATIONS.size)
    rotation = shift // u64(OFFSETS) * ROTATIONS[dimension] % u64(DRAWS)
    return u64((dimension * u64(OFFSETS) + shift % u64(OFFSETS)) * u64(2 * DRAWS) + rotation)


@inlined
def _edge(gamma: f32, centre: f32, scale: f32) -> tuple[f32, f32]:
    """An edge of the window in the proposal's units, and its derivative in γ."""
    held = min(max(gamma, EDGE), ONE - EDGE)
    edge = (log(held / (ONE - held)) - centre) * scale
    edge = -FAR if gamma <= EDGE else FAR if gamma >= ONE - EDGE else edge
    derivative = scale / (held * (ONE - held)) if abs(edge) < FAR else ZERO
    return min(max(edge, -FAR), FAR), derivative


@inlined
def _choose(own: Lanes, lower: f32, upper: f32, noise: f32, spread: f32, shift: f32) -> None:
    """Draw the chosen class's score inside the window that the rating allows."""
    scale = ONE / (WIDTH * spread)
    for k in range(DRAWS):
        centre = own.centre[k] + spread * shift
        blur = noise * own.jitter[k]
        own.lower[k], own.lower_derivative[k] = _edge(lower - blur, centre, scale)
        own.upper[k], own.upper_derivative[k] = _edge(upper - blur, centre, scale)
    for k in range(DRAWS):
        low, high = exp(own.lower[k]), exp(own.upper[k])
        past_low, past_high = ONE / (ONE + low), ONE / (ONE + high)
        mass = max((high - low) * past_low * past_high, TINY)
        own.below[k] = low * past_low + own.uniform[k] * mass
        own.above[k] = past_high + (ONE - own.uniform[k]) * mass
        own.mass[k] = mass
    for k in range(DRAWS):
        chosen = shift + WIDTH * log(own.below[k] / own.above[k])
        stretch = log(own.mass[k] / (own.below[k] * own.above[k]))
        own.log_weight[k] += stretch - HALF * chosen * chosen + LOG_WIDTH_OVER_ROOT_TWO_PI
        odds = exp(own.centre[k] + spread * chosen)
        own.chosen[k] = chosen
        own.doubt[k] = ONE / (ONE + odds)
        own.gamma[k] = odds / (ONE + odds)
        own.rivals[k] = ONE
        own.rival_odds[k] = ZERO


@inlined
def _unchoose(own: Lanes, weights: Lanes, spread: f32, shift: f32) -> tuple[f32, f32, f32, f32]:
    """Run `_choose` backwards. Returns the derivatives of LOWER, UPPER, NOISE and SPREAD."""
    by_lower = by_upper = by_noise = by_spread = ZERO
    scale = ONE / (WIDTH * spread)
    for k in range(DRAWS):
        weight, below, above = weights.weight[k], own.below[k], own.above[k]
        missed = ONE / own.rivals[k]
        rival_share = own.rival_odds[k] * missed * own.total[k]
        push = weight * SHARPNESS * own.doubt[k]
        by_logit = push * own.gamma[k] * (rival_share + ONE - missed)
        by_chosen = spread * by_logit - weight * own.chosen[k] + own.passed[k]
        by_below = (WIDTH * by_chosen + weight * (below - above)) / (below * above)
        by_mass = weight / own.mass[k]
        low, high = exp(own.lower[k]), exp(own.upper[k])
        by_low = low / ((ONE + low) * (ONE + low)) * (by_below * (ONE - own.uniform[k]) - by_mass)
        by_high = high / ((ONE + high) * (ONE + high)) * (by_below * own.uniform[k] + by_mass)
        by_low = by_low if own.lower_derivative[k] > ZERO else ZERO
        by_high = by_high if own.upper_derivative[k] > ZERO else ZERO
        by_centre = by_logit - (by_low + by_high) * scale
        by_lower += by_low * own.lower_derivative[k]
        by_upper += by_high * own.upper_derivative[k]
        by_noise -= own.jitter[k] * (
            by_low * own.lower_derivative[k] + by_high * own.upper_derivative[k]
        )
        by_spread += by_logit * own.chosen[k] - scale * (
            by_low * (WIDTH * own.lower[k] + shift) + by_high * (WIDTH * own.upper[k] + shift)
        )
        own.centre[k] = by_centre
        own.through_rivals[k] = -push * missed * own.total[k]
        own.through_total[k] = (push * rival_share - by_centre) * own.total[k]
    return by_lower, by_upper, by_noise, by_spread


@compiled
def integrate(
    mean: Floats,
    label: NDArray[np.int64],
    window: Floats,
    noise: Floats,
    spread: Floats,
    rho: f32,
    shift: Floats,
    slot: NDArray[np.int32],
    blocks: NDArray[np.int64],
    seed: np.uint64,
    uniform: Floats,
    normal: Floats,
    log_probability: NDArray[np.float64],
    gradient: Floats,
) -> None:
    """Fill `log_probability` (cell), and `gradient` (cell, member, class + EXTRAS) unless empty.

    `mean` is (cell, member, class), `label` (cell, member) and `window` (cell, member, 2).
    A member's scores have standard deviation `spread`, and the second member's means move by
    `rho` times the first's deviations. `noise` is 1/δ. `shift` and `slot` are (cell, member,
    class + 1): each coordinate's proposal mean and lattice dimension, the confidence's last.
    """
    cells, members, classes = mean.shape
    lanes: Lanes = np.zeros(members, MEMBER_LANES)
    scores: Lanes = np.zeros((members, classes), CLASS_LANES)
    both: Lanes = np.zeros(1, BLOCK_LANES)
    first, draws = lanes[0], both[0]
    for cell in range(cells):
        peak, summed = f32(-1e9), ZERO
        key = seed + np.uint64(cell) * np.uint64(0xD1342543DE82EF95)
        for block in range(blocks[cell]):
            for member in range(members):
                own, y, width = lanes[member], label[cell, member], spread[member]
                top = f32(-1e30)
                for j in range(classes):
                    top = top if j == y else max(top, mean[cell, member, j])

                start = _place(key, block, slot[cell, member, y])
                other = _place(key, block, slot[cell, member, classes])
                moved = shift[cell, member, classes]
                for k in range(DRAWS):
                    deviate = normal[other + np.uint64(k)]
                    own.uniform[k] = uniform[start + np.uint64(k)]
                    own.jitter[k] = deviate + moved
                    own.log_weight[k] = -moved * (deviate + HALF * moved)
                    own.total[k] = TINY
                for j in range(classes):
                    if j == y:
                        continue
                    score = scores[member, j]
                    start = _place(key, block, slot[cell, member, j])
                    moved, level = shift[cell, member, j], mean[cell, member, j] - top
                    for k in range(DRAWS):
                        deviate = normal[start + np.uint64(k)]
                        odds = exp(level + rho * score.lead[k] + width * (deviate + moved))
                        score.deviate[k] = deviate + moved
                        score.odds[k] = odds
                        own.total[k] += odds
                        own.log_weight[k] -= moved * (deviate + HALF * moved)
                score, level = scores[member, y], mean[cell, member, y] - top
                for k in range(DRAWS):
                    own.centre[k] = level + rho * score.lead[k] - log(own.total[k])
                    own.total[k] = ONE / own.total[k]

                lower, upper = window[cell, member, 0], window[cell, member, 1]
                _choose(own, lower, upper, noise[member], width, shift[cell, member, y])

                for j in range(classes):
                    if j == y:
                        continue
                    score = scores[member, j]
                    for k in range(DRAWS):
                        gamma = own.doubt[k] * own.total[k] * score.odds[k]
                        rival = exp(SHARPNESS * (gamma - own.gamma[k]))
                        score.rival[k] = rival
                        own.rivals[k] += rival
                        own.rival_odds[k] += rival * score.odds[k]
                score = scores[member, y]
                for k in range(DRAWS):
                    score.deviate[k] = own.chosen[k]
                    earlier = draws.weight[k] if member else ZERO
                    draws.weight[k] = earlier + own.log_weight[k] - log(own.rivals[k])
                if member + 1 < members:
                    for j in range(classes):
                        score, follower = scores[0, j], scores[1, j]
                        for k in range(DRAWS):
                            follower.lead[k] = score.deviate[k]

            highest = i32(peak)  # Near enough, and a maximum of integers is vectorised.
            for k in range(DRAWS):
                highest = max(highest, i32(draws.weight[k]))
            fade, peak = exp(peak - f32(highest)), f32(highest)
            summed *= fade
            for k in range(DRAWS):
                weight = exp(draws.weight[k] - peak)
                draws.weight[k] = weight if weight > f32(1e-12) else ZERO
                summed += weight
            if not gradient.size:
                continue

            for member in range(members - 1, -1, -1):
                own, y = lanes[member], label[cell, member]
                for j in range(classes + EXTRAS):
                    gradient[cell, member, j] *= fade
                by_lower, by_upper, by_noise, by_spread = _unchoose(
                    own, draws, spread[member], shift[cell, member, y]
                )
                by_rho = ZERO
                for j in range(classes):
                    score, by_mean = scores[member, j], ZERO
                    is_chosen = j == y
                    for k in range(DRAWS):
                        pull = own.through_rivals[k] * score.rival[k] + own.through_total[k]
                        derivative = own.centre[k] if is_chosen else score.odds[k] * pull
                        by_mean += derivative
                        by_spread += ZERO if is_chosen else derivative * score.deviate[k]
                        by_rho += derivative * score.lead[k]
                    gradient[cell, member, j] += by_mean
                    if member and j == label[cell, 0]:
                        for k in range(DRAWS):
                            pull = own.through_rivals[k] * score.rival[k] + own.through_total[k]
                            derivative = own.centre[k] if is_chosen else score.odds[k] * pull
                            first.passed[k] = rho * derivative
                gradient[cell, member, classes + LOWER] += by_lower
                gradient[cell, member, classes + UPPER] += by_upper
                gradient[cell, member, classes + NOISE] += by_noise
                gradient[cell, member, classes + SPREAD] += by_spread
                gradient[cell, member, classes + RHO] += by_rho

        log_probability[cell] = peak + np.log(summed / (DRAWS * blocks[cell]))
        if gradient.size:
            for member in range(members):
                for j in range(classes + EXTRAS):
                    gradient[cell, member, j] /= summed
