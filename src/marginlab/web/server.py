"""``ask_in_browser``: serve a dialogue on the loopback address until it is finished."""

import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any

from werkzeug.serving import WSGIRequestHandler, make_server

from marginlab.elicitation import Elicitation
from marginlab.errors import InputError
from marginlab.files import FilePath, as_path
from marginlab.solving import progress

from .app import create_app
from .guard import Guard
from .session import Session

_HOST = "127.0.0.1"
#: Seconds between looks for the end. On Windows, Ctrl-C cannot break a wait without one.
_POLL = 0.05


def ask_in_browser(
    source: Any,
    save: FilePath | None = None,
    *,
    title: str | None = None,
    paper: bool = False,
    port: int = 0,
    open_browser: bool = True,
    **settings: Any,
) -> Elicitation:
    """Hold a dialogue in the browser, and return it after Finish or Ctrl-C.

    Args:
        source: An Elicitation, or what one is made from: a Knapsack, a table or a Pyomo model.
        save: The file that gets every answer. If it exists, the dialogue in it is resumed. An
            Elicitation needs a new file, or an ``autosave`` of its own.
        title: The heading of the page and of the report.
        paper: Start at improving on a proposal, as in the paper, and not at a question.
        port: By default a free one. The page is served to this machine only.
        open_browser: If False, only print the address.
        settings: For a new Elicitation, such as ``tolerance`` and ``minimize``.
    """
    with _listener(port) as listener:
        with progress():
            session = Session(_dialogue(source, save, settings), title)
            session.prepare(asking=not paper)
        jobs = _Jobs()
        guard, port = Guard(create_app(session, jobs.submit)), listener.getsockname()[1]
        server = make_server(_HOST, port, guard, True, request_handler=_Quiet, fd=listener.fileno())
    threading.Thread(target=server.serve_forever, args=[_POLL], daemon=True).start()
    own, once = (
        f"http://{_HOST}:{port}/{key}/{'improve' if paper else ''}"
        for key in (guard.token, guard.ticket)
    )
    try:
        with suppress(KeyboardInterrupt):
            print(f"The dialogue is at {own}", file=sys.stderr)
            print("Press Finish there, or Ctrl-C here, to stop.", file=sys.stderr, flush=True)
            if open_browser:  # some browsers return only when they are closed
                threading.Thread(target=webbrowser.open, args=[once], daemon=True).start()
            jobs.run(until=session.finished)
    finally:
        server.shutdown()
        server.server_close()
        jobs.cancel()
    return session.dialogue


def _dialogue(source: Any, save: FilePath | None, settings: dict[str, Any]) -> Elicitation:
    is_made = isinstance(source, Elicitation)
    save = save or (source.autosave if is_made else settings.pop("autosave", None))
    if save is None:
        raise InputError('Name the file that keeps the answers, as in save="dialogue.json".')
    if not is_made:
        settings["autosave"] = save
        if as_path(save).exists():
            return Elicitation.load(save, source, **settings)
        return Elicitation(source, **settings)
    if settings:
        raise InputError(f"{min(settings)}= does not go with an Elicitation, which has its own.")
    source.saved.reserve(save)
    source.autosave = save
    return source


def _listener(port: Any) -> socket.socket:
    if not isinstance(port, Integral) or not 0 <= int(port) <= 65_535:
        raise InputError(f"port must be a whole number up to 65535, not {port!r}.")
    try:
        return socket.create_server((_HOST, int(port)))
    except OSError as error:
        raise InputError(f"Port {port} cannot be used: {error.strerror}.") from None


class _Quiet(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        """A line for each request would bury the address, and repeat the token."""


class _Jobs:
    """The requests' work, which is done in the caller's thread.

    So the dialogue sees one request at a time, and Ctrl-C stops a solve as it does anywhere else.
    """

    def __init__(self) -> None:
        self._waiting: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._current: Future[Any] = Future()

    def submit(self, work: Callable[[], Any]) -> Any:
        """Called in a request's thread, whose context goes with the work."""
        context, future = copy_context(), Future[Any]()
        self._waiting.put((lambda: context.run(work), future))
        return future.result()

    def run(self, until: threading.Event) -> None:
        while not until.is_set():
            try:
                work, self._current = self._waiting.get(timeout=_POLL)
            except Empty:
                continue
            try:
                self._current.set_result(work())
            except Exception as error:
                self._current.set_exception(error)

    def cancel(self) -> None:
        self._current.cancel()
        while not self._waiting.empty():
            self._waiting.get()[1].cancel()
