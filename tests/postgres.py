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
MEMORY = Path("/dev/shm")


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
        """The next but one takes its place, so a test may use two."""
        server = f"postgresql://covote@127.0.0.1:{self._port}"
        name = f"study{next(self._numbers) % 2}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, check=True, user=OWNER, cwd=self._folder, stdout=subprocess.DEVNULL)


@contextmanager
def running_postgres(durable=False):
    # A database is hundreds of files, which are slow to make and delete on a disk.
    in_memory = not durable and MEMORY.exists() and shutil.disk_usage(MEMORY).free > 2e9
    with TemporaryDirectory(dir=MEMORY if in_memory else None) as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        cluster = Cluster(Path(folder), durable)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
