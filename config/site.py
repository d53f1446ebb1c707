"""The settings that follow from the site's public address."""

import sys
from typing import Any
from urllib.parse import urlsplit


def settings_for(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.path.strip("/")
        or "@" in url
        or parts.query
    ):
        sys.exit("DOUBLEREAD_URL must look like https://doubleread.example.org, with no path.")
    # A browser leaves the default port out of its Origin header.
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    found: dict[str, Any] = {
        "PUBLIC_URL": f"{parts.scheme}://{host}",
        "CSRF_TRUSTED_ORIGINS": [f"{parts.scheme}://{host}"],
    }
    if parts.scheme == "https":
        secure = (
            "SESSION_COOKIE_SECURE",
            "CSRF_COOKIE_SECURE",
            "SECURE_SSL_REDIRECT",
            "SECURE_HSTS_INCLUDE_SUBDOMAINS",
        )
        found |= dict.fromkeys(secure, True) | {"SECURE_HSTS_SECONDS": 365 * 24 * 3600, "PROXIED_HOST": host}
        # Joining the browsers' preload list binds a whole domain for years, which is its owner's choice.
        found["SILENCED_SYSTEM_CHECKS"] = ["security.W021"]
    return found
