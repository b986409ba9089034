"""Runs the application in several processes, under gunicorn."""

import socket
from contextlib import ExitStack
from pathlib import Path

from flask import Flask
from gunicorn.app.base import BaseApplication  # type: ignore[import-untyped]

from covote.study.folder import open_study
from covote.study.participants.participation import Participation
from covote.webapp.app import create_app
from covote.webapp.server import THREADS


class Workers(BaseApplication):  # type: ignore[misc]
    def __init__(self, folder: Path, listener: socket.socket, workers: int) -> None:
        self._folder, self._held = folder, ExitStack()
        self._options = {
            "bind": f"fd://{listener.detach()}",
            "workers": workers,
            "worker_class": "gthread",
            "threads": THREADS,
            "timeout": 300,  # a worker starts by checking every stimulus
            "forwarded_allow_ips": "",  # the study's own setting decides
            "loglevel": "warning",
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        """In each worker, since a database connection cannot cross a fork."""
        return create_app(Participation(self._held.enter_context(open_study(self._folder))))
