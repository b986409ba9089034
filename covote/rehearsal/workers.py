"""Simulated workers who come through a stand-in recruiter, and earn its pretend money."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

from covote.core.errors import InputError
from covote.recruiters import entry_exit_of
from covote.rehearsal.client import StudyClient
from covote.rehearsal.run import Rehearsal
from covote.standins.service import StandIn


def send_worker(
    rehearsal: Rehearsal, client: StudyClient, service: StandIn[Any], number: int
) -> str:
    """Let one worker take a place. Return what became of them, or nothing if no place is open."""
    worker = service.new_worker()
    if (url := service.accept(worker)) is None:
        return ""
    query = dict(parse_qsl(urlsplit(url).query))
    try:
        entry_exit = entry_exit_of(rehearsal.study)
        who, submission = (
            query.get(name or "")
            for name in (entry_exit.id_parameters[0], entry_exit.entry_parameter)
        )
        token = client.post("enter", id=who, submission=submission)["token"]
        if not rehearsal.take_part(client, number, token):
            service.give_up(worker)
            return "dropped out"
        way_out = client.post("exit", token, query=query)
    except InputError:
        service.give_up(worker)
        raise
    service.hand_in(worker, way_out["form"] or dict(parse_qsl(urlsplit(way_out["url"]).query)))
    return "finished"
