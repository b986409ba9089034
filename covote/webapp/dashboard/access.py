"""Log-in, the session's cookie, and the check against forged requests."""

import hmac
import secrets
import time
from datetime import timedelta
from urllib.parse import urlsplit

from flask import (
    Blueprint,
    Flask,
    Request,
    abort,
    g,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from werkzeug.security import check_password_hash

from covote.study.folder import Study
from covote.study.settings.recruit import LOOPBACK
from covote.webapp.dashboard.passwords import key_for, password_hash
from covote.webapp.dashboard.sessions import end_session, has_ended
from covote.webapp.rates import Rate, caller_address

SESSION_LIFETIME = timedelta(hours=12)
TRIES_AN_ADDRESS, TRIES_IN_ALL = (10, 600), (60, 60)  # so many in so many seconds


class Cookies(SecureCookieSessionInterface):
    def __init__(self, study: Study) -> None:
        self._direct = study.settings.server.proxies == 0
        self._name = f"covote-{study.sign('cookie')[:8]}"  # browsers share cookies across ports

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        """Participants have none."""
        return super().open_session(app, request) if request.path.startswith("/dashboard") else None

    def get_cookie_name(self, app: Flask) -> str:
        return self._name

    def get_cookie_path(self, app: Flask) -> str:
        return url_for("dashboard.overview")

    def get_cookie_samesite(self, app: Flask) -> str:
        return "Strict"

    def get_cookie_secure(self, app: Flask) -> bool:
        """Safari drops a secure cookie even from its own machine."""
        return not (self._direct and urlsplit(request.host_url).hostname in LOOPBACK)


def use_sessions(app: Flask, study: Study) -> None:
    app.secret_key = study.sign("sessions")
    app.permanent_session_lifetime = SESSION_LIFETIME
    app.session_interface = Cookies(study)


def guard(blueprint: Blueprint, study: Study) -> None:
    by_address, in_all = Rate(*TRIES_AN_ADDRESS), Rate(*TRIES_IN_ALL)

    def admission(hashed: str) -> str:
        """A new password changes this, and so ends every session."""
        return study.sign(f"admitted {hashed}")

    @blueprint.before_request
    def refuse_strangers() -> ResponseReturnValue | None:
        if request.endpoint != "dashboard.login":
            hashed = password_hash(study)
            is_admitted = hashed and _same(session.get("admitted", ""), admission(hashed))
            if not is_admitted or has_ended(study, session.get("id", ""), session.get("until", 0)):
                return redirect(url_for(".login"), 303)
            g.admitted = True
        if request.method == "POST" and not _same(
            request.form.get("csrf", ""), session.get("csrf")
        ):
            abort(
                403,
                "This form has expired, or its cookie was blocked. Reload the page. "
                "From another machine, the dashboard needs HTTPS.",
            )
        return None

    @blueprint.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        hashed, trouble, status = password_hash(study), "", 200
        key = request.args.get("key", "") if study.settings.team else ""
        if request.method == "POST" or key:
            if not (by_address.allows(caller_address()) and in_all.allows("")):
                trouble, status = "Too many tries. Wait ten minutes.", 429
            elif hashed and (
                _same(key, key_for(study, hashed))
                or check_password_hash(hashed, request.form.get("password", ""))
            ):
                session.clear()
                session.update(admitted=admission(hashed), csrf=secrets.token_urlsafe())
                until = time.time() + SESSION_LIFETIME.total_seconds()
                session.update(id=secrets.token_urlsafe(12), until=until)
                return redirect(url_for(".overview"), 303)
            else:
                trouble, status = (
                    "That link is out of date." if key else "That is not the password.",
                    401,
                )
        session.setdefault("csrf", secrets.token_urlsafe())
        return render_template(
            "dashboard/login.html", is_open=bool(hashed), trouble=trouble
        ), status

    @blueprint.post("/logout")
    def logout() -> ResponseReturnValue:
        end_session(study, session["id"], session["until"])
        session.clear()
        return redirect(url_for(".login"), 303)


def _same(given: str, expected: str | None) -> bool:
    return expected is not None and hmac.compare_digest(given.encode(), expected.encode())
