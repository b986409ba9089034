"""The records of a team's members, and their private links."""

import time

from covote.core.errors import InputError
from covote.study.database.schema import participants
from covote.study.folder import Study
from covote.study.participant import people_where, read_people, update_person
from covote.study.participants.identity import Identity
from covote.study.participants.people import add_person, by_identity, new_secrets
from covote.study.settings import load_settings
from covote.study.settings.team import Team

_MEMBERS = people_where(participants.c.in_team, ~participants.c.test_run)


def member_keys(study: Study) -> dict[str, str]:
    """The key of each member's private link. Whoever has left the list gets a key nobody knows."""
    keys = {}
    with study.database.write() as connection:
        for name in team_of(study).members:
            identity = Identity.of(study, name)
            person = by_identity(connection, identity) or add_person(
                connection, identity, arrived_at=time.time(), in_team=True
            )
            if not person.erased_at:
                keys[name] = person.token
        for person in read_people(connection, _MEMBERS):
            if person.token not in keys.values():
                update_person(connection, person, token=new_secrets()["token"])
    return keys


def member_links(study: Study, address: str) -> dict[str, str]:
    return {name: f"{address.rstrip('/')}/#key={key}" for name, key in member_keys(study).items()}


def team_of(study: Study) -> Team:
    """As the file has it now, since another command may have changed it."""
    if team := load_settings(study.folder / "study.toml").team:
        return team
    raise InputError(
        f"{study.folder} has no [team], and so its design is fixed. `covote copy` makes a study "
        "that you can change."
    )
