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
from covote.aggregation.pair.lattice import DRAWS, place
from covote.aggregation.pair.simd import LOG2_E, compiled, exp, exp2, f32, i32, inlined, log

SHARPNESS = f32(1 / TEMPERATURE)
WIDTH = f32(0.6)  # Of the logistic proposal, in standard deviations of a score.
LOG_WIDTH_OVER_ROOT_TWO_PI = f32(np.log(WIDTH / np.sqrt(2 * np.pi)))
ONE, HALF, ZERO = f32(1), f32(0.5), f32(0)
EDGE, FAR, TINY, LOWEST = f32(1e-6), f32(30), f32(1e-30), f32(-1e30)
NEVER = f32(-70)  # A lower score has no odds to speak of, and could leave the range of `exp2`.

# After a member's means come the derivatives of these, in the gradient.
LOWER, UPPER, NOISE, SPREAD, RHO = range(5)
EXTRAS = 5


def _lanes(names: str) -> np.dtype[np.void]:
    # Records, so that the compiler knows that these arrays do not overlap.
    return np.dtype([(name, f32, (DRAWS,)) for name in names.split()])


CLASS_LANES = _lanes("deviate odds rival")
EDGE_LANES = _lanes("position derivative below above")
MEMBER_LANES = _lanes(
    "log_weight uniform jitter total centre below above mass chosen gamma doubt scale threshold "
    "rivals rival_odds through_rivals through_total passed"
)
BLOCK_LANES = _lanes("weight")
Lanes = Any
Floats = NDArray[np.float32]
Unsigned = NDArray[np.uint32]


@inlined
def _add_class(own: Lanes, score: Lanes, k: int, deviate: f32, moved: f32, odds: f32) -> None:
    """Record one draw of a class that was not chosen."""
    score.deviate[k], score.odds[k] = deviate + moved, odds
    own.total[k] += odds
    own.log_weight[k] -= moved * deviate


@inlined
def _edge(edge: Lanes, own: Lanes, cut: f32, noise: f32, spread: f32, shift: f32) -> None:
    """Find an edge of the window in the proposal's units, and the proposal's mass on each side."""
    if abs(cut) > ONE:  # No rating lies beyond it.
        for k in range(DRAWS):
            edge.position[k] = edge.derivative[k] = ZERO
            edge.below[k] = ONE if cut > ZERO else ZERO
            edge.above[k] = ZERO if cut > ZERO else ONE
        return
    scale = ONE / (WIDTH * spread)
    for k in range(DRAWS):
        gamma = cut - noise * own.jitter[k]
        held = min(max(gamma, EDGE), ONE - EDGE)
        position = (log(held / (ONE - held)) - own.centre[k] - spread * shift) * scale
        position = -FAR if gamma <= EDGE else FAR if gamma >= ONE - EDGE else position
        edge.derivative[k] = scale / (held * (ONE - held)) if abs(position) < FAR else ZERO
        edge.position[k] = min(max(position, -FAR), FAR)
    for k in range(DRAWS):
        odds = exp2(LOG2_E * edge.position[k])
        edge.above[k] = ONE / (ONE + odds)
        edge.below[k] = odds * edge.above[k]


@inlined
def _choose(own: Lanes, lower: Lanes, upper: Lanes, spread: f32, shift: f32) -> None:
    """Draw the chosen class's score inside the window that the rating allows."""
    for k in range(DRAWS):
        mass = max(upper.below[k] * lower.above[k] - lower.below[k] * upper.above[k], TINY)
        own.below[k] = lower.below[k] + own.uniform[k] * mass
        own.above[k] = upper.above[k] + (ONE - own.uniform[k]) * mass
        own.mass[k] = mass
    for k in range(DRAWS):
        chosen = shift + WIDTH * log(own.below[k] / own.above[k])
        own.log_weight[k] += LOG_WIDTH_OVER_ROOT_TWO_PI - HALF * chosen * chosen
        own.chosen[k] = chosen
    for k in range(DRAWS):
        odds = exp(own.centre[k] + spread * own.chosen[k])
        doubt = ONE / (ONE + odds)
        own.doubt[k], own.gamma[k] = doubt, odds * doubt
        # A rival's pull on the label is 2 to the power of scale × its odds − threshold.
        own.scale[k] = LOG2_E * SHARPNESS * doubt * own.total[k]
        own.threshold[k] = LOG2_E * SHARPNESS * odds * doubt
        own.rivals[k] = ONE
        own.rival_odds[k] = ZERO


@inlined
def _unchoose(
    own: Lanes, lower: Lanes, upper: Lanes, weights: Lanes, spread: f32, shift: f32
) -> tuple[f32, f32, f32, f32]:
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
        by_low = lower.below[k] * lower.above[k] * (by_below * (ONE - own.uniform[k]) - by_mass)
        by_high = upper.below[k] * upper.above[k] * (by_below * own.uniform[k] + by_mass)
        by_low = by_low if lower.derivative[k] > ZERO else ZERO
        by_high = by_high if upper.derivative[k] > ZERO else ZERO
        by_centre = by_logit - (by_low + by_high) * scale
        by_lower += by_low * lower.derivative[k]
        by_upper += by_high * upper.derivative[k]
        by_noise -= own.jitter[k] * (by_low * lower.derivative[k] + by_high * upper.derivative[k])
        by_spread += by_logit * own.chosen[k] - scale * (
            by_low * (WIDTH * lower.position[k] + shift)
            + by_high * (WIDTH * upper.position[k] + shift)
        )
        own.centre[k] = by_centre
        own.through_rivals[k] = -push * missed * own.total[k]
        own.through_total[k] = (push * rival_share - by_centre) * own.total[k]
    return by_lower, by_upper, by_noise, by_spread


@compiled
def integrate(
    mean: Floats,
    label: NDArray[np.uint64],
    window: Floats,
    noise: Floats,
    spread: Floats,
    rho: f32,
    shift: Floats,
    slot: Unsigned,
    blocks: NDArray[np.int64],
    phase: Unsigned,
    uniform: Floats,
    normal: Floats,
    log_probability: NDArray[np.float64],
    gradient: Floats,
) -> None:
    """Fill `log_probability` (cell), and `gradient` (cell, member, class + EXTRAS) unless empty.

    `mean` is (cell, member, class), `label` (cell, member) and `window` (cell, member, 2).
    A member's scores have standard deviation `spread`, and the second member's means move by
    `rho` times the first's deviations. `noise` is 1/δ. `shift`, `slot` and `phase` are (cell,
    member, class + 1): each coordinate's proposal mean, lattice dimension and random offset, the
    confidence's last.
    """
    cells, members, classes = mean.shape
    lanes: Lanes = np.zeros(members, MEMBER_LANES)
    edges: Lanes = np.zeros((members, 2), EDGE_LANES)
    # An array for each member, or the loop that uses both is not vectorised.
    scores: Lanes = (np.zeros(classes, CLASS_LANES), np.zeros(classes, CLASS_LANES))
    both: Lanes = np.zeros(1, BLOCK_LANES)
    level = np.empty((members, classes), f32)
    starts = np.empty(classes + 1, np.uint64)
    for cell in range(cells):
        # Taken inside the loop, since Numba frees an array whatever records of it are in use.
        first, draws = lanes[0], both[0]
        peak, summed = f32(-1e9), ZERO
        toll = ZERO  # What the shifts take from every draw's log weight.
        for member in range(members):
            y, top = label[cell, member], LOWEST
            for j in range(classes):
                top = max(top, LOWEST if np.uint64(j) == y else mean[cell, member, j])
            for j in range(classes):
                level[member, j] = mean[cell, member, j] - top
            for j in range(classes + 1):
                toll += HALF * shift[cell, member, j] * shift[cell, member, j]
            toll -= HALF * shift[cell, member, y] * shift[cell, member, y]

        for block in range(blocks[cell]):
            for member in range(members):
                own, y, width = lanes[member], label[cell, member], spread[member]
                for j in range(classes + 1):
                    starts[j] = place(phase[cell, member, j], block, slot[cell, member, j])

                start, other, moved = starts[y], starts[classes], shift[cell, member, classes]
                for k in range(DRAWS):
                    deviate = normal[other + np.uint64(k)]
                    own.uniform[k] = uniform[start + np.uint64(k)]
                    own.jitter[k] = deviate + moved
                    own.log_weight[k] = -moved * deviate
                    own.total[k] = TINY
                for j in range(classes):
                    if np.uint64(j) == y:
                        continue
                    score, start, moved = scores[member][j], starts[j], shift[cell, member, j]
                    lead, middle = scores[0][j], max(level[member, j] + width * moved, NEVER)
                    if member:
                        for k in range(DRAWS):
                            deviate = normal[start + np.uint64(k)]
                            odds = exp(middle + rho * lead.deviate[k] + width * deviate)
                            _add_class(own, score, k, deviate, moved, odds)
                    else:
                        for k in range(DRAWS):
                            deviate = normal[start + np.uint64(k)]
                            odds = exp2(LOG2_E * (middle + width * deviate))
                            _add_class(own, score, k, deviate, moved, odds)
                lead, pull, middle = scores[0][y], rho if member else ZERO, level[member, y]
                for k in range(DRAWS):
                    own.centre[k] = middle + pull * lead.deviate[k] - log(own.total[k])
                    own.total[k] = ONE / own.total[k]

                moved = shift[cell, member, y]
                for side in range(2):
                    cut = window[cell, member, side]
                    _edge(edges[member, side], own, cut, noise[member], width, moved)
                _choose(own, edges[member, 0], edges[member, 1], width, moved)

                for j in range(classes):
                    if np.uint64(j) == y:
                        continue
                    score = scores[member][j]
                    for k in range(DRAWS):
                        rival = exp2(own.scale[k] * score.odds[k] - own.threshold[k])
                        score.rival[k] = rival
                        own.rivals[k] += rival
                score = scores[member][y]
                for k in range(DRAWS):
                    score.deviate[k] = own.chosen[k]
                    earlier = draws.weight[k] if member else -toll
                    stretch = own.mass[k] / (own.below[k] * own.above[k] * own.rivals[k])
                    draws.weight[k] = earlier + own.log_weight[k] + log(stretch)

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
                for j in range(classes):
                    if np.uint64(j) == y:
                        continue
                    score = scores[member][j]
                    for k in range(DRAWS):
                        score.rival[k] *= score.odds[k]
                        own.rival_odds[k] += score.rival[k]
                by_lower, by_upper, by_noise, by_spread = _unchoose(
                    own,
                    edges[member, 0],
                    edges[member, 1],
                    draws,
                    spread[member],
                    shift[cell, member, y],
                )
                by_rho = ZERO
                for j in range(classes):
                    score, lead, by_mean = scores[member][j], scores[0][j], ZERO
                    is_chosen = np.uint64(j) == y
                    for k in range(DRAWS):
                        pull = own.through_rivals[k] * score.rival[k]
                        pull += own.through_total[k] * score.odds[k]
                        derivative = own.centre[k] if is_chosen else pull
                        by_mean += derivative
                        by_spread += ZERO if is_chosen else derivative * score.deviate[k]
                        by_rho += derivative * lead.deviate[k]
                    gradient[cell, member, j] += by_mean
                    if member and np.uint64(j) == label[cell, 0]:
                        for k in range(DRAWS):
                            pull = own.through_rivals[k] * score.rival[k]
                            pull += own.through_total[k] * score.odds[k]
                            first.passed[k] = rho * (own.centre[k] if is_chosen else pull)
                gradient[cell, member, classes + LOWER] += by_lower
                gradient[cell, member, classes + UPPER] += by_upper
                gradient[cell, member, classes + NOISE] += by_noise
                gradient[cell, member, classes + SPREAD] += by_spread
                gradient[cell, member, classes + RHO] += by_rho if member else ZERO

        log_probability[cell] = peak + np.log(summed / (DRAWS * blocks[cell]))
        if gradient.size:
            for member in range(members):
                for j in range(classes + EXTRAS):
                    gradient[cell, member, j] /= summed
