"""A reader who types what a page of the manual shows, on generated pictures."""

import re
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import tomlkit
from typer.main import get_command

from covote.cli import application
from covote.monitoring.monitor import Monitor
from covote.recruiting.links import LinkEntryExit
from covote.rehearsal.client import StudyClient
from covote.rehearsal.run import Rehearsal
from covote.rehearsal.truth import items_with_truth
from covote.study.folder import open_study
from tests.labelling.team import Labelling, answer_by_link
from tests.postgres import free_port
from tests.studies import configure, set_options

ROOT = Path(__file__).parents[2]
# Added to what the page shows, to keep the tests short.
QUICKER = {
    ("init",): ["--votes-per-item", "2"],
    ("complementarity",): ["--no-class-table", "--jobs", "1"],
    ("filter", "simulate"): ["--splits", "2"],
}


def blocks(text):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)


def commands(text):
    """The words after `covote` on each line that starts with it, and the line's comment."""
    lines = re.findall(r"(?m)^\s*(?:\$ )?covote (.*?)(?: +# (.*))?$", text.replace("\\\n", ""))
    return [(shlex.split(words), comment) for words, comment in lines]


def leaves(name):
    """The command, or its subcommands, by their words."""
    command = get_command(application(name)).commands[name]
    inner = getattr(command, "commands", None)
    return {(name, key): one for key, one in inner.items()} if inner else {(name,): command}


class Reader(ExitStack):
    """Their network is a tiny one, their server is on loopback, and their people are simulated."""

    def __init__(self, covote, network):
        super().__init__()
        self._covote, self._network, self._people = covote, network, 0
        self._said, self.names = "", {}

    def follow(self, section):
        for kind, block in blocks(section):
            if kind == "toml" and (named := re.match(r"# (.*)/study.toml", block)):
                self._edit(Path(named[1]), tomlkit.parse(block).unwrap())
            elif kind == "python":
                exec(block, self.names)
            elif kind == "console":
                for words, comment in commands(block):
                    self._type(words, comment)

    def _edit(self, study, tables, within=""):
        for name, table in tables.items():
            if isinstance(table, list):
                configure(
                    study, tomlkit.dumps({name: table}).replace("resnet18", self._network.name)
                )
                continue
            inner = {key: value for key, value in table.items() if isinstance(value, dict)}
            set_options(study, within + name, **{k: v for k, v in table.items() if k not in inner})
            self._edit(study, inner, f"{within}{name}.")

    def _type(self, words, comment):
        words = [str(self._network) if word == "resnet18" else word for word in words]
        if "--noise" in words:  # the first two levels, since each takes a dozen fits
            at = words.index("--noise") + 1
            words[at] = ",".join(words[at].split(",")[:2])
        if words[0] == "serve":
            words += ["--port", str(self._keep_on_this_machine(Path(words[1])))]
        if words[0] in ("label", "embed") or words[:2] == ["filter", "simulate"]:
            words += ["--model", str(self._network)]
        if words[0] == "label":
            return self._label([*words, "--port", "0", "--no-browser"])
        if "another terminal" in comment:
            return self._start(words)
        quicker = QUICKER.get(tuple(words[:1])) or QUICKER.get(tuple(words[:2]), [])
        if comment.startswith("as `"):  # as the last command said
            words = shlex.split(re.search(rf"`covote ({words[0]} .*?)`", self._said)[1])
        self._said = self._covote(*words, *quicker).out
        assert self._said.strip(), words
        if words[0] == "recruit" and words[1] in ("launch", "extend"):
            self._send_people(Path(words[2]))

    def _keep_on_this_machine(self, study):
        (study / "consent.md").write_text("# Consent\n\nYou will name pictures.", encoding="utf-8")
        port, here = free_port(), "http://127.0.0.1"
        set_options(study, "recruit", stand_in=True, public_url=f"{here}:{port}")
        set_options(study, "recruit", endpoint=f"{here}:{free_port()}")
        return port

    def _start(self, words):
        command = [sys.executable, "-u", "-m", "covote", *words]
        process = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.callback(self._press_ctrl_c, process)
        assert "http://" in process.stdout.readline()

    def _label(self, words):
        """Once every picture is embedded, each member answers a few."""
        links = self.enter_context(Labelling(words[1:])).links
        for link in links.values():
            answer_by_link(link, 12)

    @staticmethod
    def _press_ctrl_c(process):
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(60) == 0
        finally:
            process.kill()

    def _send_people(self, folder):
        """Where no stand-in does so: by link."""
        with open_study(folder) as study:
            if study.settings.recruit.service != "links":
                return
            crowd = Rehearsal(study, items_with_truth(study, None, 0))
            with closing(StudyClient(study.settings.recruit.address, study.secret)) as client:
                for _ in range(study.launch().places - Monitor(study).status().filled):
                    self._people += 1
                    ticket = LinkEntryExit(study).ticket(str(self._people))
                    crowd.take_part(client, self._people, client.post("enter", id=ticket)["token"])
