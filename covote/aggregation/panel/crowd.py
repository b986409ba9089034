"""What the votes say: the crowd's confusions, shifted by condition, confidence and worker."""

import numpy as np

from covote.aggregation.evidence import NONE, Floats, Ints
from covote.aggregation.panel.ability import Abilities, learn_abilities
from covote.aggregation.panel.ballot import Ballot
from covote.aggregation.panel.habits import Habits
from covote.aggregation.panel.softmax import log_odds, sigmoid

PRIOR_ERRORS = 2.0  # In each cell of the crowd's confusion matrix.
PRIOR_RECALL_VOTES = 10.0
SHIFT_SD = 1.0
USUAL_AGREEMENT, PRIOR_PAIRS = 0.55, 20.0
MOST_FIRST_ACCURACY = 0.9
OWN_RECALL_FROM_NOVELTY = 0.6


class Crowd:
    """The people's side of the model. Its log-likelihoods take the votes as independent."""

    def __init__(self, ballot: Ballot, gold: Ints, assumed: float = 0.0) -> None:
        """An `assumed` accuracy is where the estimate starts, and it may only rise from there."""
        self._assumed = assumed
        self.ballot = ballot
        self.habits = Habits(ballot) if Habits.affordable(ballot) else None
        self.heeded = np.ones(len(ballot), np.float32)  # By vote; near 0 for a guesser's.
        self.counts = ballot.tally(self.heeded)
        self.accuracy = assumed or self._first_accuracy(gold)  # Of the workers who are heeded.
        self.right = np.full(len(ballot), self.accuracy, np.float32)  # Before seeing the label.
        # The log-likelihood has two parts, of which only the first overlaps with the scores.
        self.shared: Floats = self.counts * np.float32(self.lead)
        self.personal: Floats = np.zeros_like(self.shared)
        # What each vote adds to its label in either part, beyond what an average vote would.
        self._own_shared: Floats = np.zeros(len(ballot), np.float32)
        self._own_personal: Floats = np.zeros(len(ballot), np.float32)
        self._by_condition = np.zeros(ballot.condition.max(initial=0) + 1)
        self._by_level = np.zeros(ballot.level.max(initial=0) + 1)

    @property
    def lead(self) -> float:
        """The log-odds that an average vote adds to its label."""
        return float(np.log(self.accuracy / (1 - self.accuracy) * (self.ballot.classes - 1)))

    def agreement(self, chance: float | None = None) -> float:
        """Return how often two votes on an item agree, from 0 for chance to 1 for always."""
        counts, themselves = self.counts, float((self.heeded**2).sum())
        pairs = float((counts.sum(axis=0) ** 2).sum()) - themselves
        alike = float(np.einsum("ki,ki->k", counts, counts).sum()) - themselves
        shares = (counts.sum(axis=1) + 1) / (counts.sum() + len(counts))
        chance = chance or float(shares @ shares)
        beyond = (alike - chance * pairs) / (1 - chance + 1e-9)
        return float(
            np.clip((beyond + PRIOR_PAIRS * USUAL_AGREEMENT) / (pairs + PRIOR_PAIRS), 0, 1)
        )

    def usual_agreement(self, belief: Floats) -> float:
        """Return the agreement on a random item, where hard ones may have drawn more votes.

        Agreement goes with the square of accuracy beyond chance, so it is scaled from the accuracy
        on the items that have the pairs of votes to that on all. Equal numbers leave it as it is.
        """
        cast, agreement = self.ballot.per_item, self.agreement()
        voices, chance = self.counts.sum(axis=0), 1 / self.ballot.classes
        lead = np.einsum("ki,ki->i", belief, self.counts) - chance * voices
        each = 1 / np.maximum(cast, 1)
        usual = float(lead @ each) / (float(voices @ each) + 1e-9)
        others = np.maximum(cast - 1.0, 0)
        paired = (lead @ others + PRIOR_PAIRS * usual) / (voices @ others + PRIOR_PAIRS)
        if not 0 < paired < usual:
            return agreement
        return max(agreement, min(agreement * float(usual / paired) ** 2, usual / (1 - chance)))

    def condition_shift(self, condition: Ints) -> Floats:
        """Return how much each condition adds to a vote's lead. An unknown one adds nothing."""
        return np.append(self._by_condition, 0)[np.minimum(condition + 1, len(self._by_condition))]

    def evidence(self, shared_weight: Floats, personal_weight: Floats | float = 1.0) -> Floats:
        """Return the log-likelihood of each item's votes, with its parts weighted by item."""
        total = self.shared * shared_weight
        for row, personal in zip(total, self.personal, strict=True):
            row += personal * personal_weight
        return total

    def abilities(
        self, belief: Floats, shared_weight: Floats, personal_weight: Floats
    ) -> Abilities:
        """Judge the workers by beliefs to which `evidence` contributed with these weights."""
        ballot = self.ballot
        right = ballot.pick(belief)
        used = self._own_shared * shared_weight[ballot.item]
        used += self._own_personal * personal_weight[ballot.item]
        odds = log_odds(right) - used * ((right > 0) & (right < 1))
        shares = (belief.sum(axis=1) + 1) / (ballot.items + ballot.classes)
        return learn_abilities(ballot, odds, _mean_accuracy(right, self.heeded), shares)

    def learn(self, belief: Floats, novelty: Floats) -> None:
        """Update everything from beliefs that hold `evidence(novelty)`."""
        ballot = self.ballot
        right = ballot.pick(belief)
        abilities = self.abilities(belief, novelty, np.ones_like(novelty))
        heeded = (1 - abilities.at_chance).astype(np.float32)
        self.heeded = heeded[ballot.worker]
        self.counts[:] = 0
        ballot.tally(self.heeded, onto=self.counts)
        self.accuracy = max(_mean_accuracy(right, self.heeded), self._assumed)
        confusion = self._confusion(belief, float(novelty.mean()))

        ability = abilities.mean.astype(np.float32)
        ability -= (ability * heeded) @ ballot.per_worker / (heeded @ ballot.per_worker + 1)
        self._weigh_votes(belief, right, confusion, ability, abilities.variance)
        if self.habits and (habits := self.habits.evidence(belief, confusion, ability, heeded)):
            self.shared += habits[0]
            self._own_shared += habits[1]

    def _weigh_votes(
        self, belief: Floats, right: Floats, confusion: Floats, ability: Floats, variance: Floats
    ) -> None:
        ballot = self.ballot
        worker = ability[ballot.worker]
        base = log_odds(confusion.diagonal() @ belief)[ballot.item] + worker
        condition, level = self._shifts(base, right)
        self.right = sigmoid(base + condition + level)
        # Leave each vote out of its worker's ability, to first order.
        variance = np.minimum(variance, 1).astype(np.float32)
        worker -= variance[ballot.worker] * (right - self.right)

        np.matmul(np.log(confusion).T, self.counts, out=self.shared)
        ballot.tally(self.heeded * (condition + level), onto=self.shared)
        self._own_shared = (self.heeded - 1) * np.float32(self.lead)
        self._own_personal = self.heeded * worker
        self.personal[:] = 0
        ballot.tally(self._own_personal, onto=self.personal)

    def first_shares(self) -> Floats:
        """Guess the classes' shares: those of the votes, less errors spread evenly over them.

        Only half of the errors go, since uneven votes may just as well come from a biased crowd.
        """
        classes = self.ballot.classes
        voted = (self.counts.sum(axis=1) + 5) / (len(self.ballot) + 5 * classes)
        return np.asarray(np.maximum(voted - (1 - self.accuracy) / (classes - 1) / 2, voted / 4))

    def _first_accuracy(self, gold: Ints) -> float:
        """Guess from agreement, which is the square of accuracy beyond chance, and from gold."""
        ballot, chance = self.ballot, 1 / self.ballot.classes
        beyond = max(self.agreement(chance), 0.01) ** 0.5
        guess = min(chance + (1 - chance) * beyond, MOST_FIRST_ACCURACY)
        truth = gold[ballot.item]
        right, graded = int((truth == ballot.label).sum()), int((truth != NONE).sum())
        return min((right + PRIOR_PAIRS * guess) / (graded + PRIOR_PAIRS), 0.99)

    def _confusion(self, belief: Floats, novelty: float) -> Floats:
        """Return P(label | true class) as (label, true class).

        A class that is hard for people is hard for models too, so differences in recall are kept
        only as far as votes add to the scores. Kept whole, a hard class swallows doubtful items.
        """
        counts = self.counts @ belief.T
        prior = PRIOR_RECALL_VOTES
        recall = (counts.diagonal() + prior * self.accuracy) / (counts.sum(axis=0) + prior)
        freedom = max(novelty - OWN_RECALL_FROM_NOVELTY, 0) / (1 - OWN_RECALL_FROM_NOVELTY)
        recall = self.accuracy + freedom * (recall - self.accuracy)
        counts += PRIOR_ERRORS
        np.fill_diagonal(counts, 0)
        counts *= np.maximum(1 - recall, 1e-4) / counts.sum(axis=0)
        np.fill_diagonal(counts, recall)
        return counts

    def _shifts(self, base: Floats, right: Floats) -> tuple[Floats, Floats]:
        """Update the effects of condition and confidence on the log-odds of a right answer."""
        ballot = self.ballot
        level = _by_vote(self._by_level, ballot.level)
        condition = self._improve(self._by_condition, ballot.condition, base + level, right)
        return condition, self._improve(self._by_level, ballot.level, base + condition, right)

    def _improve(self, effects: Floats, group: Ints, offset: Floats, right: Floats) -> Floats:
        if len(effects) > 1:
            for _ in range(2):
                expected = sigmoid(offset + _by_vote(effects, group))
                slope = np.bincount(group, self.heeded * (right - expected), len(effects))
                curve = np.bincount(group, self.heeded * expected * (1 - expected), len(effects))
                effects += np.clip((slope - effects / SHIFT_SD**2) / (curve + SHIFT_SD**-2), -1, 1)
        return _by_vote(effects, group)


def _by_vote(effects: Floats, group: Ints) -> Floats:
    """A lone effect stays one number, which broadcasts."""
    single = effects.astype(np.float32)
    return single[group] if len(single) > 1 else single


def _mean_accuracy(right: Floats, heeded: Floats) -> float:
    mean = (float((right * heeded).sum()) + 3) / (float(heeded.sum()) + 4)
    return min(mean, 0.999)
