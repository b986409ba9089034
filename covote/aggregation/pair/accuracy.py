"""How often each member of a pair is right alone."""

import pandas as pd

from covote.aggregation.pair.data import PairData
from covote.aggregation.pair.members import HUMAN
from covote.aggregation.proportions import with_accuracy
from covote.core.errors import counted


def member_accuracy(data: PairData) -> pd.DataFrame:
    """Return a row for each member, counted on the gold items."""
    gold = data.only(data.known)
    names = [member.name for member in gold.members]
    if all(member.person for member in gold.members):
        names = ["the first vote", "the second vote"]
    correct = [int((member.label == gold.gold).sum()) for member in gold.members]
    counts = {"answers": len(gold.gold), "correct": correct}
    return with_accuracy(pd.DataFrame(counts, pd.Index(names, name="member")))


def accuracy_sentence(members: pd.DataFrame) -> str:
    first, second = (
        f"{'a person' if name == HUMAN else name} is right on {row['accuracy']:.1%} "
        f"(95% interval {row.low:.1%} to {row.high:.1%})"
        for name, row in members.iterrows()
    )
    return f"Of {counted(int(members['answers'].max()), 'gold item')}, {first}, and {second}."
