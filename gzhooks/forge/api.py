"""Reads from GitHub's REST API, with the job's token.

The token goes only to the host in `GITHUB_API_URL`, and no message holds it.
"""

import os
import re
import ssl
from time import sleep, time
from typing import TypeVar

import httpx
import msgspec
from msgspec import Struct

from gzhooks import __version__
from gzhooks.errors import GzError, Tell
from gzhooks.text import counted, one_line, shortened

_T = TypeVar("_T")
# Later versions leave out a pull request's `merge_commit_sha`.
_API_VERSION = "2022-11-28"
_TIMEOUT_SECONDS = 30
# The pause before each new try.
_PAUSES = (0.5, 1, 2)
# What GitHub asks for, where a rate limit names no time.
_USUAL_WAIT_SECONDS = 60
_LONGEST_WAIT_SECONDS = 15 * 60
_PERMISSIONS = (
    "Give the job the permissions `contents: read` and `pull-requests: read`."
)
_TRY_LATER = "Run the job again later."


class _Complaint(Struct):
    message: str = ""


class GitHubApi:
    """One repository's API. Paths are from its address, as in `pulls/1/reviews`."""

    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self._token = _required("GITHUB_TOKEN")
        root = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        self._client = httpx.Client(
            base_url=f"{root.rstrip('/')}/repos/{_required('GITHUB_REPOSITORY')}/",
            headers={
                "Accept": "application/vnd.github+json",
                "Authorization": f"Bearer {self._token}",
                "User-Agent": f"gzhooks/{__version__}",
                "X-GitHub-Api-Version": _API_VERSION,
            },
            timeout=_TIMEOUT_SECONDS,
            # The system's certificates, where httpx would take certifi's.
            verify=ssl.create_default_context(),
            # Without TLS, a proxy would see the token.
            trust_env=root.startswith("https:"),
        )

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, kind: type[_T]) -> _T:
        return self._decode(path, self._fetch(path, httpx.URL(path)), kind)

    def get_all(self, path: str, kind: type[list[_T]]) -> list[_T]:
        """The items of all pages."""
        items: list[_T] = []
        url = httpx.URL(path, params={"per_page": 100})
        visited = set()
        while True:
            response = self._fetch(path, url)
            items += self._decode(path, response, kind)
            visited.add(response.url)
            if "next" not in response.links:
                return items
            url, ours = response.url.join(response.links["next"]["url"]), response.url
            if (url.scheme, url.netloc) != (ours.scheme, ours.netloc) or url in visited:
                why = "gave a next page that is on another host, or that came before"
                raise self._failure(path, why, "Check GITHUB_API_URL.")

    def _fetch(self, path: str, url: httpx.URL) -> httpx.Response:
        """The successful answer, after waiting and trying again where that may help."""
        for pause in (*_PAUSES, None):
            try:
                response = self._client.get(url)
            except httpx.HTTPError as error:
                # The error's own text may repeat a header.
                why, wait = f"gave no answer ({type(error).__name__})", None
            else:
                if response.is_success:
                    return response
                why, wait = _describe(response), _rate_limit_wait(response)
                if wait is None and not response.is_server_error:
                    raise self._failure(path, why, _advice_for(response))
            if pause is None:
                break
            if wait and wait > _LONGEST_WAIT_SECONDS:
                minutes = counted(round(wait / 60), "minute")
                raise self._failure(path, why, f"Run the job again in {minutes}.")
            if wait:
                self._tell(f"Waiting {wait:.0f} s, as GitHub's rate limit asks.")
            sleep(max(pause, wait or 0))
        raise self._failure(path, why, _TRY_LATER)

    def _decode(self, path: str, response: httpx.Response, kind: type[_T]) -> _T:
        try:
            return msgspec.json.decode(response.content, type=kind)
        except msgspec.DecodeError as error:
            why = f"gave an answer that cannot be read ({error})"
            raise self._failure(path, why, "Check GITHUB_API_URL.") from None

    def _failure(self, path: str, why: str, hint: str) -> GzError:
        # The server's words are in `why`, and may repeat what it was sent.
        why = shortened(one_line(why.replace(self._token, "***")), 300)
        message = f"Cannot tell who approved this. Asked for {path}, GitHub {why}."
        return GzError("API_FAILED", message, hint)


def _required(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]+", value):
        message = f"Cannot tell who approved this, since {name} is empty or not valid."
        hint = "Give the step `GITHUB_TOKEN: ${{ github.token }}` under `env`."
        raise GzError("API_FAILED", message, hint)
    return value


def _describe(response: httpx.Response) -> str:
    try:
        said = msgspec.json.decode(response.content, type=_Complaint).message
    except msgspec.DecodeError:
        said = response.reason_phrase  # A gateway answers in HTML.
    return f"answered {response.status_code} ({said})"


def _advice_for(response: httpx.Response) -> str:
    if response.status_code in (403, 404):
        return _PERMISSIONS
    return "Check GITHUB_TOKEN, GITHUB_API_URL and GITHUB_REPOSITORY."


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """The seconds that the answer asks us to wait. None if it does not."""
    headers = response.headers
    retry_after, reset = headers.get("retry-after"), headers.get("x-ratelimit-reset")
    if retry_after and retry_after.isdecimal():
        return float(retry_after)
    if response.status_code not in (403, 429):
        return None
    if headers.get("x-ratelimit-remaining") == "0" and reset and reset.isdecimal():
        # The reset is in whole seconds.
        return max(0, float(reset) + 1 - time())
    if response.status_code == 429 or b"rate limit" in response.content.lower():
        return _USUAL_WAIT_SECONDS
    return None
