"""The settings of a decision problem that an XMCDA source holds."""

from typing import Any

from marginlab.errors import InputError
from marginlab.files import Xmcda


def problem_settings(content: Xmcda, value: Any) -> tuple[dict[str, Any], list[str]]:
    """Keys as in a problem file, and remarks on what was left out."""
    if content.table is None:
        raise InputError("The XMCDA source has no performance table.")
    settings = {
        "table": content.table,
        "minimize": content.minimize,
        "ordinal": content.ordinal,
        "prefer": content.prefer,
        "indifferent": content.indifferent,
        "restrictions": [],
    }
    if content.ranking:
        settings["ranking"] = content.ranking
    return settings, list(content.unread)
