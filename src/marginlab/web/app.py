"""The addresses of the page. A form is posted to the page that holds it, and then redirected."""

import secrets
import tempfile
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from flask import Flask, Response, g, redirect, request

from marginlab.errors import MarginlabError
from marginlab.report import write_report

from . import pages
from .session import OutOfDate, Session

#: A form holds a few thousand short fields at most.
_MOST_BYTES = 5_000_000
_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def create_app(session: Session, in_turn: Callable[[Callable[[], Any]], Any]) -> Flask:
    """``in_turn`` does work that touches the session, one piece at a time."""
    app = Flask(__name__, static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=_MOST_BYTES, MAX_FORM_MEMORY_SIZE=_MOST_BYTES)

    @app.route("/", methods=["GET", "POST"])
    @app.route("/<any(improve, result):name>", methods=["GET", "POST"])
    @app.route("/step/<int:number>", methods=["GET", "POST"], defaults={"name": "step"})
    def page(name: str = "question", number: int = 0) -> Any:
        form = request.form  # read here, so that a slow sender holds up nobody else
        return in_turn(lambda: _respond(session, name, number, form))

    @app.get("/report")
    def report() -> Any:
        return in_turn(lambda: _report(session))

    @app.errorhandler(CancelledError)
    def stopped(_: CancelledError) -> Any:
        return "marginlab has stopped.", 503

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = _POLICY.format(_nonce())
        # The back button then shows the dialogue as it is, and not a question of the past.
        response.headers["Cache-Control"] = "no-store"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    return app


def _nonce() -> str:
    return g.setdefault("nonce", secrets.token_urlsafe())


def _respond(session: Session, name: str, number: int, form: Any) -> Any:
    order = form.get("do")
    if order == "finish":
        response = _show(session, "finished")
        response.call_on_close(session.finished.set)
        return response
    # A step's number may mean another step by now, so nothing leads back to its page.
    name_after, path_after = ("question", "/") if name == "step" else (name, request.path)
    try:
        if order == "compare":
            return _show(session, "improve", form=form, own=session.own_action(form))
        if request.method == "POST":
            session.apply(form)
        elif name != "step" or session.answer_at(number):
            return _show(session, name, number=number)
    except OutOfDate as error:
        return _show(session, name_after, 409, problem=str(error))
    except MarginlabError as error:
        return _show(session, name_after, 422, problem=str(error), form=form)
    return redirect(request.script_root + path_after, 303)


def _show(session: Session, name: str, status: int = 200, **context: Any) -> Response:
    context |= {"root": request.script_root, "nonce": _nonce()}
    try:
        page = pages.render(session, name, **context)
    except MarginlabError as error:  # such as a time limit, or a full disk
        context["problem"] = str(error)
        page, status = pages.render(session, "stuck", **context), 503
    return Response(page.encode(errors="backslashreplace"), status)


def _report(session: Session) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        try:
            write_report(session.dialogue, path, title=session.title)
        except MarginlabError as error:
            return _show(session, "stuck", 503, problem=str(error))
        attachment = {"Content-Disposition": "attachment; filename=recommendation.html"}
        return Response(path.read_bytes(), headers=attachment)
