"""What the study must know of a task. Each has a screen of its name in the web app."""

from dataclasses import dataclass

AGREE, DISAGREE, UNSURE = "agree", "disagree", "unsure"


@dataclass(frozen=True)
class Task:
    answers: tuple[str, ...] = ()  # on offer in place of the classes
    choices: int = 0  # how many of them can be right, for judging a guesser
    rated: bool = True  # whether a confidence follows each answer
    in_rounds: bool = False  # whether its items come from `rounds.add_round`, or all at the start
    exported: tuple[str, ...] = ()  # the columns of a round's listing that join each vote
    analysis: str = "aggregate"  # the command that turns its answers into labels
    results: tuple[str, ...] = ("labels.csv", "workers.csv")  # the tables which that writes


TASKS = {
    "classification": Task(),
    "filtering": Task(
        (AGREE, DISAGREE, UNSURE),
        choices=2,
        rated=False,
        in_rounds=True,
        exported=("proposal",),
        analysis="filter results",
        results=("labels.csv", "rounds.csv"),
    ),
}
