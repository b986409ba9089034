"""Looks at the service, and takes up what was changed on its website."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import Connection

from covote.core.money import money
from covote.recruiting.failures import ServiceError
from covote.recruiting.interface import PostingState, RemotePosting, Submission
from covote.recruiting.postings import Postings
from covote.study.budget import excess, follow_rise
from covote.study.database.schema import postings as posting_table
from covote.study.folder import Study
from covote.study.launch import Launch, read_launch, write_launch

RESUME = "`covote recruit extend` shows the cost, and resumes it."


@dataclass(frozen=True)
class Look:
    submissions: list[Submission]
    failure: ServiceError | None = None  # to stop the service after a rise


def look(postings: Postings, with_bonuses: bool = False) -> Look:
    remotes = follow_postings(postings)
    failure, launch = None, postings.study.launch()
    is_open = any(remote.state == PostingState.OPEN for remote in remotes.values())
    if launch and launch.paused_for == "rise" and is_open:
        try:
            postings.shut(for_good=False)
        except ServiceError as error:  # people are paid all the same
            failure = error
    submissions = postings.submissions(with_bonuses)
    if remotes:
        _follow_state(postings, remotes, submissions)
    return Look(submissions, failure)


def follow_postings(postings: Postings) -> dict[str, RemotePosting]:
    """Record each public posting's reward and places. Return them by the service's ids."""
    remotes = {}
    for posting in postings.public() if postings.recruiter.pays else ():
        if not (remote_id := postings.locate(posting)):
            continue
        remote = remotes[remote_id] = postings.recruiter.read(remote_id)
        row = posting_table.update().where(posting_table.c.id == posting.id)
        if remote.places > posting.places:
            with postings.study.database.write() as connection:
                fewer = row.where(posting_table.c.places < remote.places)
                connection.execute(fewer.values(places=remote.places))
        if remote.reward != posting.reward:
            fee = postings.recruiter.fee(remote.reward)
            with postings.study.database.write() as connection:
                connection.execute(row.values(reward=remote.reward))
                _follow_rise(connection, postings.recruiter.name, remote.reward, fee)
    return remotes


def notices(study: Study, now: float) -> list[str]:
    """What a researcher must know of since the last look."""
    with study.database.read() as connection:
        launch, over = read_launch(connection), excess(connection, study.settings, now)
    said = [launch.notice] if launch and launch.notice else []
    if over:
        amount = money(over, study.settings.pay.currency)
        said.append(
            f"What has been promised is {amount} above the budget, with fees. It is paid all the "
            "same, and nobody new is admitted until `budget` is raised."
        )
    return said


def _follow_rise(connection: Connection, service: str, reward: int, fee: int) -> None:
    launch = read_launch(connection)
    if launch is None or reward <= max(launch.reward, launch.raised_reward):
        return
    follow_rise(connection, launch.reward, reward, fee)
    before, after = (money(cents, launch.currency) for cents in (launch.reward, reward))
    launch.raised_reward = reward
    launch.notice = f"The reward was raised at {service}, from {before} to {after}."
    if launch.state != "closed":
        launch.state, launch.paused_for = "paused", "rise"
        launch.notice += f" Recruiting is paused. {RESUME}"
    write_launch(connection, launch)


def _follow_state(
    postings: Postings, remotes: dict[str, RemotePosting], submissions: list[Submission]
) -> None:
    used = Counter(one.posting for one in submissions if one.uses_place)
    held = [
        remote.state
        for key, remote in remotes.items()
        if remote.state != PostingState.OPEN
        and not (remote.state == PostingState.ENDED and used[key] >= remote.places)
    ]
    is_open = any(remote.state == PostingState.OPEN for remote in remotes.values())
    with postings.study.database.write() as connection:
        if (launch := read_launch(connection)) is None:
            return
        if held and launch.state == "open":
            write_launch(connection, held_at(launch, postings.recruiter.name, held[0]))
        elif is_open and not held and launch.paused_for == "service":
            launch.state, launch.paused_for, launch.notice = "open", None, ""
            write_launch(connection, launch)


def held_at(launch: Launch, service: str, state: PostingState) -> Launch:
    """The launch, for as long as the service keeps its posting in this state."""
    notice = f"The study is {state} at {service}, and Covote leaves it so. {RESUME}"
    if state == PostingState.DRAFT:
        notice = f"The study is a draft at {service}. Publish it there, or launch it again."
    return launch.model_copy(update={"state": "paused", "paused_for": "service", "notice": notice})
