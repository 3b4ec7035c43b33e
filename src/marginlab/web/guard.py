"""Who may use the page: someone on this machine who knows its random address."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from werkzeug import Request, Response
from werkzeug.utils import redirect

#: Any other name that leads here belongs to a web site that rebinds it (DNS rebinding).
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_REFUSAL = "This is not the dialogue's address. Open the one that marginlab printed as it started."


@dataclass
class Guard:
    """WSGI middleware that serves ``app`` under /token/, to its own pages and the address bar.

    The token is in the path, because a cookie would also go to every other port of this machine.
    """

    app: Any
    token: str = field(default_factory=secrets.token_urlsafe)
    #: It leads to the token once. It is what a browser's command line holds, which others can read.
    ticket: str | None = field(default_factory=secrets.token_urlsafe)

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        return self._responder(environ)(environ, start_response)

    def _responder(self, environ: dict[str, Any]) -> Any:
        headers = Request(environ, populate_request=False).headers
        host = headers.get("Host", "")
        key, slash, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        if _LOOPBACK.fullmatch(host) and headers.get("Origin") in (None, f"http://{host}"):
            if _matches(key, self.token):
                environ["SCRIPT_NAME"], environ["PATH_INFO"] = f"/{key}", slash + rest
                return self.app
            if self.ticket and _matches(key, self.ticket):
                self.ticket = None
                return redirect(f"/{self.token}/{rest}", 303)
        return Response(_REFUSAL, 403, mimetype="text/plain")


def _matches(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
