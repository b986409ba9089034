import httpx
import pytest

from covote.study.database import StorageError
from tests.studies import TRIALS, person, reply, start, votes

pytestmark = pytest.mark.both_engines


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        yield client


@pytest.fixture
def token(server, http):
    token = start(server.participation, "ann")
    http.headers["Authorization"] = f"Bearer {token}"
    return token


def test_healthz_answers(http):
    assert http.get("/healthz").json()["status"] == "ok"


def test_malformed_answers_get_a_4xx_and_store_nothing(server, http, token):
    faults = [
        {"label": "fish"},
        {"label": None},
        {"confidence": "sure"},
        {"trial": "1"},
        {"trial": 3},
        {"trial": TRIALS},
        {"trial": 10**30},
        {"choice_ms": -1},
        {"rating_ms": 2**40},
        {"extra": 1},
    ]
    for fault in faults:
        sent = http.post("/api/answers", json={"answers": [reply(0), reply(1) | fault]})
        assert sent.status_code in (400, 409), fault
    for body in (b"", b"{", b"[]", b"null", b'{"answers": []}', b"\xff\xfe", b"[" * 100_000):
        assert http.post("/api/answers", content=body).status_code == 400
    assert votes(server.participation.study).empty


def test_a_resent_answer_is_acknowledged_and_the_first_stands(server, http, token):
    for label in ("cat", "dog"):
        sent = http.post("/api/answers", json={"answers": [reply(0, label)]})
        assert sent.json()["answered"] == 1
    assert votes(server.participation.study)["label"].tolist() == ["cat"]


@pytest.mark.parametrize("who", ["", " ", "a\x00b", "{{%PID%}}", "x" * 129, 7, None, "test:ann"])
def test_an_odd_id_is_refused(http, who):
    assert http.post("/api/enter", json={"id": who}).status_code == 400


def test_a_stranger_gets_no_picture_and_stores_no_answer(http, token):
    http.headers["Authorization"] = "Bearer guess"
    assert http.get("/api/trials/0").is_client_error
    assert http.post("/api/answers", json={"answers": [reply(0)]}).status_code == 401


def test_no_trial_is_open_before_the_check_is_passed(http):
    entered = http.post("/api/enter", json={"id": "bob"}).json()
    http.headers["Authorization"] = f"Bearer {entered['token']}"
    http.post("/api/consent", json={"agreed": True})
    assert http.get("/api/trials/0").status_code == 409
    assert http.post("/api/answers", json={"answers": [reply(0)]}).status_code == 409
    assert http.get("/api/check/1/0").status_code == 409


def test_closing_replies_must_fit_their_questions(server, http, token):
    http.post("/api/answers", json={"answers": [reply(trial) for trial in range(TRIALS)]})
    for replies in ({"age": "old"}, {"height": "2"}, {"comments": "x" * 5001}):
        assert http.post("/api/closing", json={"replies": replies}).status_code == 400
    assert not person(server.participation, token).closed


def test_the_rehearsal_routes_need_the_secret_and_a_test_run(server, http, token):
    assert http.get("/api/rehearsal/answer-key").status_code == 403
    http.headers["X-Covote-Secret"] = server.participation.study.secret
    assert http.get("/api/rehearsal/answer-key").status_code == 409


def test_a_port_in_use_is_named(covote, folder, server):
    port = server.url.rsplit(":", 1)[1]
    assert f"port {port}" in covote("serve", folder, "--port", port, code=2).err


def test_a_write_that_fails_is_tried_once(server, http, token, monkeypatch):
    tries = []

    def wait_in_vain(*arguments):
        tries.append(arguments)
        raise StorageError("The database is locked.")

    monkeypatch.setattr(server.participation, "answer", wait_in_vain)
    assert http.post("/api/answers", json={"answers": [reply(0)]}).status_code == 503
    assert len(tries) == 1


def test_a_swapped_stimulus_is_not_served_until_it_is_put_back(server, http, token):
    file = server.participation.trial_picture(token, 0)
    original = file.read_bytes()
    file.write_bytes(server.participation.trial_picture(token, 1).read_bytes())
    assert http.get("/api/trials/0").status_code == 503
    file.write_bytes(original)
    assert http.get("/api/trials/0").content == original
