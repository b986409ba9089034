"""Who may take a Prolific study, and in which project it is charged."""

from typing import Any

from covote.core.errors import InputError, some, suggestion
from covote.prolific import replies
from covote.prolific.client import ProlificClient
from covote.prolific.replies import read
from covote.study.settings.recruit import ProlificSettings

BLOCKLIST = "previous_studies_blocklist"

AudienceFilter = dict[str, Any]


def in_words(wanted: ProlificSettings) -> str:
    parts = [f"on {' or '.join(wanted.devices)}"]
    if wanted.fluent_in:
        parts.append(f"fluent in {' or '.join(wanted.fluent_in)}")
    if wanted.countries:
        parts.append(f"living in {' or '.join(wanted.countries)}")
    if wanted.filter_set:
        parts.append(f"by the filter set {wanted.filter_set}")
    return ", ".join(parts)


def filters(
    client: ProlificClient, wanted: ProlificSettings, pilots: list[str]
) -> list[AudienceFilter]:
    """A filter set is spelled out, since Prolific takes no other filter beside its id."""
    saved: list[AudienceFilter] = []
    if wanted.filter_set:
        saved = read(
            replies.FilterSet, client.call("GET", f"filter-sets/{wanted.filter_set}/")
        ).filters
    ours = _named(client, wanted)
    if blocked := {*pilots, *wanted.block_studies}:
        earlier = [one for one in saved if one.get("filter_id") == BLOCKLIST]
        ours[BLOCKLIST] = sorted(blocked.union(*(one["selected_values"] for one in earlier)))
    kept = [one for one in saved if one.get("filter_id") not in ours]
    return kept + [{"filter_id": key, "selected_values": values} for key, values in ours.items()]


def project(client: ProlificClient, workspace: str, named: str | None) -> str:
    """With none, Prolific would use the account's first project, in whichever workspace."""
    rows = client.pages(f"workspaces/{workspace}/projects/")
    projects = [read(replies.Project, row).id for row in rows]
    if not projects:
        raise InputError(f"The Prolific workspace {workspace} has no project. Make one there.")
    if named and named not in projects:
        raise InputError(
            f"The Prolific workspace {workspace} has no project {named}, only {some(projects)}. "
            "Mend `project` or `workspace` under [recruit.prolific]."
        )
    return named or projects[0]


def _named(client: ProlificClient, wanted: ProlificSettings) -> dict[str, list[str]]:
    """Prolific numbers its choices, and the settings name them."""
    asked = {"fluent-languages": wanted.fluent_in, "current-country-of-residence": wanted.countries}
    asked = {key: names for key, names in asked.items() if names}
    rows = read(replies.Page, client.call("GET", "filters/")).results if asked else []
    offered = {
        row["filter_id"]: read(replies.Choices, row).choices
        for row in rows
        if row.get("filter_id") in asked
    }
    return {
        key: [_choice(key, name, offered.get(key, {})) for name in names]
        for key, names in asked.items()
    }


def _choice(filter_id: str, name: str, choices: dict[str, str]) -> str:
    for number, label in choices.items():
        if label.casefold() == name.strip().casefold():
            return number
    hint = suggestion(name, choices.values())
    raise InputError(
        f"Prolific's filter {filter_id} has no choice {name!r}.{hint} "
        "Under [recruit.prolific], write it as their website does."
    )
