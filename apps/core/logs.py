"""One JSON object a line. It holds no path, argument or error message, since those can hold secrets and users' text."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any


def _cause(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    found = {"type": type(error).__name__, "at": [f"{one.filename}:{one.lineno} in {one.name}" for one in frames[-12:]]}
    if isinstance(error, OSError):
        found["detail"] = error.strerror or ""
    elif found["type"] in ("OperationalError", "ConnectionError"):  # of the database or Redis itself
        found["detail"] = str(error).partition("\n")[0]
    return found


class Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.msg if isinstance(record.msg, str) else type(record.msg).__name__,
            **getattr(record, "facts", {}),
        }
        if (request := getattr(record, "request", None)) is not None:
            line |= {"message": "A request failed", **about(request)}
        if record.exc_info and record.exc_info[1]:
            line["error"] = _cause(record.exc_info[1])
        return json.dumps(line)


def about(request: Any) -> dict[str, Any]:
    return {"method": request.method[:10], "route": getattr(request.resolver_match, "route", None)}
