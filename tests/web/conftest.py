import http.client
import json
import queue
import re
import threading
import webbrowser
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

import marginlab as ml

EXAMPLES = Path(__file__).parents[2] / "examples"


class Served:
    """``ask_in_browser`` in a thread, and plain requests to that one server."""

    def __init__(self, opened, source, save, **settings):
        self.save, self.dialogue = save, source

        def serve():
            try:
                self.dialogue = ml.ask_in_browser(source, save, **settings)
            except Exception as error:
                opened.put(error)

        self.thread = threading.Thread(target=serve, daemon=True)
        self.thread.start()
        if isinstance(first := opened.get(timeout=120), Exception):
            raise first
        address = urlsplit(first)
        self.host, self.port, self.ticket = address.netloc, address.port, address.path
        self.root = self.request(self.ticket).headers["Location"]
        self.url = f"http://{self.host}{self.root}"

    def request(self, path, form=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        body = form and urlencode(form)
        connection.request("POST" if form else "GET", path, body, kind | (headers or {}))
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def get(self, page=""):
        return self.request(self.root + page)

    def form(self, do, **fields):
        revision = re.search(r'name="revision" value="(\d+)"', self.get().text)[1]
        return {"do": do, "revision": revision, **fields}

    def post(self, do, page="", **fields):
        return self.request(self.root + page, self.form(do, **fields))

    def saved(self):
        """The steps that are on disk."""
        return json.loads(self.save.read_text("utf-8"))["steps"] if self.save.exists() else []

    def finish(self):
        if self.thread.is_alive():
            self.request(self.root, {"do": "finish"})
        self.thread.join(60)
        return self.dialogue


@pytest.fixture
def serve(tmp_path, monkeypatch):
    opened, started = queue.Queue(), []
    monkeypatch.setattr(webbrowser, "open", opened.put)

    def start(source, save=tmp_path / "dialogue.json", **settings):
        started.append(Served(opened, source, save, **settings))
        return started[-1]

    yield start
    for server in started:
        server.finish()


@pytest.fixture
def projects():
    return ml.read_knapsack(EXAMPLES / "projects.csv")


@pytest.fixture
def flats():
    return ml.read_table(EXAMPLES / "flats.csv")
