"""A stand-in for a site that sends its own people by link, and rewards them itself.

One that gives credit is like SONA, and one that pays is like CloudResearch Connect.
"""

import secrets
from collections.abc import Mapping
from urllib.parse import urlencode

from flask import Flask, redirect, render_template, request
from werkzeug import Response

from covote.standins.serving import STYLES

AT_WORK, REWARDED, SCREENED_OUT = "at work", "rewarded", "screened out"
COOKIE = "stand_in_member"


class PoolStandIn:
    def __init__(
        self, study_url: str, parameter: str, gives_credit: bool, codes: Mapping[str, str]
    ) -> None:
        """`codes` are the fixed ones that can be typed, with what each leads to."""
        self.members: dict[str, str] = {}  # what became of each
        self._study_url, self._parameter = study_url, parameter
        self._gives_credit, self._codes = gives_credit, codes
        self.app = Flask(__name__, static_folder=STYLES)
        self.app.get("/", endpoint="home")(lambda: self._page("Take part as a member"))
        self.app.post("/start")(self._start)
        self.app.get("/complete", endpoint="complete")(lambda: self._end(REWARDED))
        self.app.get("/screened-out", endpoint="out")(lambda: self._end(SCREENED_OUT))
        self.app.post("/code")(self._enter_code)

    def exits(self, url: str) -> dict[str, str]:
        """The settings that lead back here."""
        if self._gives_credit:
            return {"return_url": f"{url}/complete?survey_code={{id}}"}
        return {"return_url": f"{url}/complete", "screened_out_url": f"{url}/screened-out"}

    def _start(self) -> Response:
        # A survey code is a short number, which a stranger can guess.
        member = (
            str(10 + len(self.members)) if self._gives_credit else secrets.token_hex(16).upper()
        )
        self.members[member] = AT_WORK
        onward = redirect(f"{self._study_url}/?{urlencode({self._parameter: member})}")
        onward.set_cookie(COOKIE, member, samesite="Lax")
        return onward

    def _enter_code(self) -> tuple[str, int]:
        if fate := self._codes.get(request.form.get("code", "").strip()):
            return self._end(fate)
        return self._page("That is not this study's code."), 400

    def _end(self, fate: str) -> tuple[str, int]:
        named = (
            request.args.get("survey_code") if self._gives_credit else request.cookies.get(COOKIE)
        )
        if not named or self.members.get(named) not in (AT_WORK, fate):
            return self._page("You have no study in progress."), 400
        self.members[named] = fate
        return self._page(f"You have been {fate}."), 200

    def _page(self, said: str) -> str:
        return render_template("pool.html", said=said, members=self.members, takes_code=self._codes)
