"""The anthropic SDK behind the door: credentials, retries, and which failures stop a study."""

import os
import random
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ledger.contents import Json
from ledger.errors import BadInput
from ledger.models.replies import ContextFull, Setback
from ledger.secrets import publishable

if TYPE_CHECKING:
    import anthropic

ATTEMPTS = 6
LONGEST_WAIT = 60.0
REPLY_SECONDS = 600.0
HOME = "api.anthropic.com"


class Anthropic:
    """Made only when a call is planned, so that a missing key is found before anything is spent."""

    def __init__(self) -> None:
        # Only these two are read: a profile on disk must never be billed by surprise.
        self._key = os.environ.get("ANTHROPIC_API_KEY", "").strip() or None
        self._token = None if self._key else os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip() or None
        if not (self._key or self._token):
            raise BadInput(
                "No API key is set, and nothing was spent. Set ANTHROPIC_API_KEY, "
                "or try `ledger demo` or --dry-run, which need none."
            )
        self._url = os.environ.get("ANTHROPIC_BASE_URL") or f"https://{HOME}"
        host = urlsplit(self._url).hostname
        self.via = "anthropic" if host == HOME else "custom"
        self.billing = f"{'ANTHROPIC_API_KEY' if self._key else 'ANTHROPIC_AUTH_TOKEN'} at {host}"

    @cached_property
    def client(self) -> "anthropic.Anthropic":
        import anthropic

        # The SDK's own retries obey any retry-after, can't be interrupted, and retry a spent limit.
        return anthropic.Anthropic(
            api_key=self._key, auth_token=self._token, base_url=self._url, max_retries=0, timeout=REPLY_SECONDS
        )

    def send(self, request: Json, pause: Callable[[float], None]) -> tuple[bytes, float]:
        import anthropic

        client = self.client
        for attempt in range(1, ATTEMPTS + 1):
            began = time.monotonic()
            try:
                return _create(client, request), time.monotonic() - began
            except anthropic.APIError as error:
                wait = _wait_after(error, attempt)
                if wait is None or attempt == ATTEMPTS:
                    raise _setback(error, request["model"]) from None
            pause(wait)
        raise AssertionError("the last attempt returns or raises")


def _create(client: "anthropic.Anthropic", request: Json) -> bytes:
    """A harness's request names its `betas`, and may have fields that the SDK doesn't know."""
    known = {key: request[key] for key in ("model", "max_tokens", "messages", "betas") if key in request}
    rest = {key: value for key, value in request.items() if key not in known}
    if "betas" in request:
        return client.beta.messages.with_raw_response.create(**known, extra_body=rest).read()
    return client.messages.with_raw_response.create(**known, extra_body=rest).read()


def _spent_out(error: "anthropic.APIError") -> bool:
    return any(sign in str(error.body) for sign in ("enforced_spend_limit_reached", "credit balance"))


def _wait_after(error: "anthropic.APIError", attempt: int) -> float | None:
    """Seconds until another attempt, or None if none can help."""
    import anthropic

    backoff = 2.0 ** (attempt - 1) * random.uniform(0.5, 1)
    if not isinstance(error, anthropic.APIStatusError):
        return backoff
    if _spent_out(error) or not (error.status_code in (408, 409, 429) or error.status_code >= 500):
        return None
    try:
        asked = float(error.response.headers.get("retry-after", ""))
    except ValueError:
        return backoff
    return asked if 0 <= asked <= LONGEST_WAIT else None


def _setback(error: "anthropic.APIError", model: str) -> Setback:
    status = getattr(error, "status_code", None)
    said = publishable(error.message)[:500]
    if status == 404:
        return Setback(f"The provider has no model {model!r}; it may be retired. ({said})", "retired", fatal=True)
    if status in (401, 402, 403) or _spent_out(error):
        return Setback(f"The provider refused this key or account. ({said})", fatal=True)
    if status == 413 or (status == 400 and "too long" in said):
        return ContextFull(f"The request is too long for {model}. ({said})", "grader")
    return Setback(f"The provider failed: {said}", fatal=status == 429)
