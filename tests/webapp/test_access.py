"""Who gets in, how often, and what odd requests do."""

import json
import random
import re

import httpx
import pytest

from covote.webapp.app import create_app
from covote.webapp.dashboard.jobs import Job
from covote.webapp.dashboard.passwords import set_password
from tests.studies import PASSWORD, PLACES, finish, person, reply, set_options, start, votes

PUBLIC = ("static", "healthz", "pages.", "api.", "dashboard.login")
ODD = [
    *("", " ", "\0", "-1", "0", "1", "9" * 30, "1e999", "nan", "é" * 600, "<b>", "'", "%", "../x"),
    *("test", "dog", "high", "report.html", "\u202e", "a\r\nb"),
]


def visitor(server, **headers):
    return httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60)


def csrf(page):
    return re.search(r'name="csrf" value="([^"]+)"', page.text)[1]


def log_in(client, password=PASSWORD):
    form = {"csrf": csrf(client.get("/dashboard/login")), "password": password}
    return client.post("/dashboard/login", data=form)


def routes(server, pseudonym):
    """Every route's endpoint, method and an address that exists."""
    app = create_app(server.participation)
    values = {"pseudonym": pseudonym, "kind": "export", "name": "votes.csv", "change": "pause"}
    values |= {
        "word": "owe",
        "address": "nowhere",
        "folder": "dog",
        "file": "a.png",
    }
    for rule in app.url_map.iter_rules():
        _, path = rule.build({name: values.get(name, 0) for name in rule.arguments})
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
            yield rule.endpoint, method, path


@pytest.fixture
def ann(server):
    set_password(server.participation.study, PASSWORD)
    return person(server.participation, finish(server.participation, "ann"))


def test_every_researcher_route_refuses_a_stranger(server, ann):
    private = [one for one in routes(server, ann.pseudonym) if not one[0].startswith(PUBLIC)]
    assert len(private) > 15
    with visitor(server, Authorization=f"Bearer {ann.token}") as client:
        form = {"csrf": csrf(client.get("/dashboard/login")), "confirmation": ann.pseudonym}
        for _, method, path in private:
            answer = client.request(method, path, data=form)
            assert answer.status_code == 403 or answer.headers["Location"].endswith("/login"), path
    assert len(votes(server.participation.study)) == 6


def test_every_action_needs_the_form_token(server, ann):
    with visitor(server) as client:
        assert log_in(client).status_code == 303
        for endpoint, method, path in routes(server, ann.pseudonym):
            if endpoint.startswith("dashboard.") and method == "POST":
                assert client.post(path, data={"csrf": "guess"}).status_code == 403, path


def test_there_is_no_default_password(covote, folder, server, monkeypatch):
    with visitor(server) as client:
        assert "covote password" in client.get("/dashboard/", follow_redirects=True).text
        monkeypatch.setattr("typer.prompt", lambda *_, **__: "short")
        assert "12 characters" in covote("password", folder, code=2).err
        monkeypatch.setattr("typer.prompt", lambda *_, **__: PASSWORD)
        covote("password", folder)
        log_in(client)
        assert client.get("/dashboard/").status_code == 200
        covote("password", folder)
        assert client.get("/dashboard/").status_code == 303


def test_logging_out_ends_that_session_at_every_server(served, server, ann):
    with visitor(server) as client, visitor(server) as colleague, visitor(served()) as replay:
        log_in(client), log_in(colleague)
        form = {"csrf": csrf(client.get("/dashboard/")), "confirmation": ann.pseudonym}
        replay.cookies.update(client.cookies)
        assert replay.get("/dashboard/").status_code == 200
        client.post("/dashboard/logout", data=form)
        erasing = replay.post(f"/dashboard/participants/{ann.pseudonym}/erase", data=form)
        assert erasing.headers["Location"].endswith("/login")
        assert colleague.get("/dashboard/").status_code == 200
    assert len(votes(server.participation.study)) == 6


def test_log_in_is_limited_and_its_cookie_is_secure(server, ann):
    with visitor(server) as client:
        cookie = client.get("/dashboard/login", headers={"Host": "study.example.org"})
        for flag in ("Secure", "HttpOnly", "SameSite=Strict", "Path=/dashboard/"):
            assert flag in cookie.headers["Set-Cookie"]
        assert [log_in(client, "guess").status_code for _ in range(11)] == [401] * 10 + [429]
        assert log_in(client).status_code == 429


@pytest.mark.parametrize(("proxies", "third"), [(0, 429), (1, 200)])
def test_forwarded_addresses_count_only_behind_a_proxy(folder, served, proxies, third):
    set_options(folder, "server", entries_per_hour=2, proxies=proxies)
    with visitor(served()) as client:

        def enter(who, forwarded):
            headers = {"X-Forwarded-For": forwarded}
            return client.post("/api/enter", json={"id": who}, headers=headers).status_code

        assert [enter(who, "2001:db8::1") for who in ("ann", "bob", "ann")] == [200] * 3
        assert enter("cy", "192.0.2.7, 2001:db8::2") == 429
        assert enter("cy", "192.0.2.7") == third
    assert not any(b"2001:db8" in path.read_bytes() for path in folder.glob("study.db*"))


def test_one_token_cannot_flood(monkeypatch, served):
    monkeypatch.setattr("covote.webapp.app.REQUESTS_A_TOKEN", (3, 600))
    server = served()
    ann, bob = (start(server.participation, who) for who in ("ann", "bob"))
    with visitor(server) as client:
        replies = [
            client.get("/api/trials/0", headers={"Authorization": f"Bearer {token}"}).status_code
            for token in [ann] * 4 + [bob]
        ]
    assert replies == [200, 200, 200, 429, 200]


def test_a_script_cannot_keep_places_by_reloading(participation, clock):
    for _ in range(4):
        for number in range(PLACES):
            participation.consent(participation.enter(f"bot{number}").token, True)
        clock.now += 151
    assert person(participation, finish(participation, "ann")).stage == "finished"


def odd_json(chance, like):
    """`like`, with some of its parts replaced."""
    if chance.random() < 0.2:
        return chance.choice([*ODD, None, True, -1, 2**63, 1.5, [], {}, "\ud800"])
    if isinstance(like, dict):
        return {key: odd_json(chance, value) for key, value in like.items()}
    return [odd_json(chance, one) for one in like] if isinstance(like, list) else like


@pytest.mark.both_engines
def test_no_route_breaks_on_random_requests(server, ann, monkeypatch):
    monkeypatch.setattr(Job, "start", lambda *_: None)
    chance, token = random.Random(0), start(server.participation, "bob")
    bodies = {
        "enter": {"id": "cy", "recruited": True},
        "consent": {"agreed": True},
        "check": {"attempt": 0, "labels": ["dog"] * 5},
        "answers": {"answers": [reply(0)]},
        "closing": {"replies": {"age": "30", "comments": "fine"}},
        "exit": {"query": {"assignmentId": "x"}},
    }
    fields = ("clue", "reason", "confirmation", "most", "runs", "order", "page", "challenge")
    fields += ("finishers", "proposal", "name", "sum")
    secret, seen = server.participation.study.secret, set()
    with visitor(server, **{"X-Covote-Secret": secret}) as client:
        log_in(client)
        form_token = csrf(client.get("/dashboard/"))
        for endpoint, method, path in list(routes(server, ann.pseudonym)):
            for _ in range(0 if endpoint == "dashboard.logout" else 15):
                parts = path.split("/")
                if chance.random() < 0.3:
                    odd = chance.choice(ODD).encode()
                    parts[chance.choice([-1, -2])] = "".join(f"%{byte:02x}" for byte in odd)
                values = {name: chance.choice(ODD) for name in fields}
                if endpoint.startswith("dashboard"):
                    body = {"data": values | {"csrf": form_token}}
                else:
                    like = bodies.get(path.rpartition("/")[2], {})
                    body = {"content": json.dumps(odd_json(chance, like))}
                bearer = chance.choice([token, token, ann.token, "é", "x" * 999])
                answer = client.request(
                    method,
                    "/" + "/".join(parts).lstrip("/"),
                    params=values,
                    headers={"Authorization": f"Bearer {bearer}".encode()},
                    **body,
                )
                assert answer.status_code < 500, (method, answer.url, body)
                seen.add(answer.status_code)
    assert seen >= {200, 303, 400, 401, 404, 409}
