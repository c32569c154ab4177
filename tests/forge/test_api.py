"""The client waits and tries again where that may help, and otherwise fails clearly."""

import time

import pytest

from tests.change.support import F, long
from tests.forge.stand_in import GitHub, serving
from tests.forge.support import ci, outcome

APPROVED = ([], ["approved"])


@pytest.fixture
def approved(work, github):
    work.write(F, long(line1="by hand"))
    github.review("maintainer", work.commit())
    return work


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    slept = []
    monkeypatch.setattr("gzhooks.forge.api.sleep", slept.append)
    return slept


def failure(repo, github, **options):
    """What the job says in failing for want of an answer."""
    first, *others = ci(repo, "--json", github=github, code=1, **options).json[
        "problems"
    ]
    assert (first["code"], others[-1]["code"]) == ("API_FAILED", "NOT_COMPLETED")
    return f"{first['message']} {first['hint']}"


@pytest.mark.parametrize("path", ["reviews", "timeline", "permission"])
@pytest.mark.parametrize("status", [403, 404, 500])
def test_an_error_is_a_clear_failure(approved, github, waits, status, path):
    github.broken[path] = status

    said = failure(approved, github)

    assert f"{path}, GitHub answered {status} (No, Bearer ***)" in said
    assert ("pull-requests: read" in said) == (status != 500)
    assert len(waits) == (3 if status == 500 else 0)


def test_an_error_about_a_merged_request_is_one_too(work, github):
    work.write(F, long(line1="by hand"))
    work.commit()
    github.broken["commits"] = 404
    assert "answered 404" in failure(work, github)


def test_the_failure_is_in_the_log_and_the_summary(approved, github):
    github.broken["reviews"] = 403
    result = ci(approved, github=github, code=1)
    assert result.out.startswith("::error title=API_FAILED::Cannot tell who approved")
    assert "### Problems\n\n- API_FAILED: " in result.summary


def test_what_may_pass_is_tried_again(approved, github):
    github.interruptions = [(502, {}, b"<html>"), (None, {}, b"")]
    assert outcome(approved, github=github) == APPROVED


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"Retry-After": 7}, "", 7),
        (403, {"Retry-After": 7}, "", 7),
        (403, {"X-RateLimit-Remaining": 0}, "", 200),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (429, {"Retry-After": "soon"}, "", 60),
    ],
)
def test_it_waits_as_a_rate_limit_asks(
    approved, github, waits, status, headers, message, seconds
):
    reset = {"X-RateLimit-Reset": int(time.time()) + 200}
    github.interruptions = [(status, headers | reset, {"message": message})]

    assert outcome(approved, github=github) == APPROVED
    assert waits == [pytest.approx(seconds, rel=0.3)]


def test_a_wait_of_an_hour_is_a_failure_that_says_when(approved, github, waits):
    github.interruptions = [(429, {"Retry-After": 3600}, {})]
    assert "again in 60 minutes" in failure(approved, github)
    assert waits == []


@pytest.mark.parametrize("body", [b"<html>", {"message": "Moved"}, [{"state": 1}]])
def test_an_answer_that_cannot_be_read_is_a_failure(approved, github, body):
    github.interruptions = [(200, {}, body)]
    assert "cannot be read" in failure(approved, github)


@pytest.mark.parametrize("how", ["page", "redirect", "proxy"])
def test_the_token_goes_to_no_other_host(approved, github, how):
    with serving(GitHub()) as other:
        if how == "proxy":
            proxy = dict.fromkeys(["HTTP_PROXY", "http_proxy", "ALL_PROXY"], other.url)
            env = proxy | dict.fromkeys(["NO_PROXY", "no_proxy"], "")
            assert outcome(approved, github=github, env=env) == APPROVED
        else:
            headers = {"Link": f'<{other.url}/2>; rel="next"', "Location": other.url}
            github.interruptions = [(200 if how == "page" else 301, headers, [])]
            assert "GITHUB_API_URL" in failure(approved, github)
    assert other.calls == []


def test_pages_that_go_in_a_circle_are_a_failure(approved, github):
    github.interruptions = [(200, {"Link": '<?page=2>; rel="next"'}, [])] * 2
    assert "came before" in failure(approved, github)


@pytest.mark.parametrize("token", ["", "two\nlines", "caf\xe9"])
def test_a_missing_or_bad_token_is_named_and_not_shown(approved, github, token):
    said = failure(approved, github, env={"GITHUB_TOKEN": token})
    assert "GITHUB_TOKEN is empty or not valid" in said
    assert github.calls == []
