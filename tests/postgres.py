"""A PostgreSQL cluster of the tests' own, on loopback."""

import getpass
import shutil
import socket
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

# PostgreSQL refuses to run as root.
OWNER = "postgres" if getpass.getuser() == "root" else None


def postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return found and Path(found).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, folder, durable):
        self._folder, self._port, self._numbers = folder, free_port(), count()
        self._options = f"-h 127.0.0.1 -p {self._port} -k {folder}" + ("" if durable else " -F")
        self._run("initdb", "--auth=trust", "--username=covote", "--encoding=UTF8", "--no-sync")

    def start(self):
        self._run("pg_ctl", "start", "--log", self._folder / "log", "-o", self._options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        server, name = f"postgresql://covote@127.0.0.1:{self._port}", f"study{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, check=True, user=OWNER, cwd=self._folder, stdout=subprocess.DEVNULL)


@contextmanager
def running_postgres(durable=False):
    with TemporaryDirectory() as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        cluster = Cluster(Path(folder), durable)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
