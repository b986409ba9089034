"""A Flask route that only inserts a row, on Covote's server settings and with its durability."""

import asyncio
import sqlite3
import sys
import threading
from pathlib import Path

from flask import Flask, request

from covote.core.listening import listen
from covote.webapp.server import serve_until

folder, _, port = sys.argv[1:]
app, writer = Flask(__name__), threading.Lock()
database = sqlite3.connect(Path(folder, "bare.db"), check_same_thread=False)
database.executescript(
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE answers (trial, label);"
)


@app.get("/healthz")
def healthz():
    return {}


@app.post("/api/answers")
def answers():
    [answer] = request.get_json()["answers"]
    with writer, database:
        database.execute("INSERT INTO answers VALUES (:trial, :label)", answer)
    return {"answered": answer["trial"] + 1}


asyncio.run(serve_until(asyncio.Event(), app, listen("127.0.0.1", int(port))[0]))
