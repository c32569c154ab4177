"""A stand-in for GitHub's API, on loopback. `conftest.py` validates its answers."""

import json
import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "ghs_the_jobs_token"
REPOSITORY = "example/shop"
URL = "https://example.com/"
# By its name in GitHub's description, what matches each path.
ROUTES = {
    "pulls/{pull_number}/reviews": r"pulls/(\d+)/reviews",
    "issues/{issue_number}/timeline": r"issues/(\d+)/timeline",
    "collaborators/{username}/permission": r"collaborators/([^/]+)/permission",
    "commits/{commit_sha}/pulls": r"commits/(\w+)/pulls",
}


def urls(names):
    return {f"{name}_url": URL for name in names.split()}


def account(login):
    if login is None:
        return None
    return {
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "id": 1,
        "node_id": "n",
        "url": URL,
        "gravatar_id": "",
        "site_admin": False,
        **urls("avatar events followers following gists html organizations"),
        **urls("received_events repos starred subscriptions"),
    }


def repository():
    moment = "2026-01-01T00:00:00Z"
    return {
        "id": 1,
        "node_id": "n",
        "name": "shop",
        "full_name": REPOSITORY,
        "owner": account("example"),
        "url": URL,
        "default_branch": "main",
        **dict.fromkeys(["created_at", "updated_at", "pushed_at"], moment),
        **dict.fromkeys(["description", "homepage", "language", "license"]),
        **dict.fromkeys(["fork", "private", "archived", "disabled"], False),
        **{
            f"has_{x}": True
            for x in ("downloads", "issues", "projects", "wiki", "pages")
        },
        **dict.fromkeys(["size", "forks", "open_issues", "watchers"], 0),
        **{f"{x}_count": 0 for x in ("forks", "open_issues", "stargazers", "watchers")},
        **urls("archive assignees blobs branches clone collaborators comments commits"),
        **urls("compare contents contributors deployments downloads events forks git"),
        **urls("git_commits git_refs git_tags hooks html issue_comment issue_events"),
        **urls("issues keys labels languages merges milestones mirror notifications"),
        **urls("pulls releases ssh stargazers statuses subscribers subscription svn"),
        **urls("tags teams trees"),
    }


def pull_request(number, head, base, *, merge=None, into="main"):
    def branch(ref, sha):
        owner = account("example")
        return {
            "label": ref,
            "ref": ref,
            "sha": sha,
            "user": owner,
            "repo": repository(),
        }

    moment = "2026-01-01T00:00:00Z"
    links = "comments commits statuses html issue review_comments review_comment self"
    return {
        "number": number,
        "user": account("author"),
        "head": branch("topic", head),
        "base": branch(into, base),
        "state": "closed" if merge else "open",
        "merge_commit_sha": merge,
        **dict.fromkeys(["merged_at", "closed_at"], merge and moment),
        **dict.fromkeys(["created_at", "updated_at"], moment),
        **dict.fromkeys(["assignee", "body", "milestone", "auto_merge"]),
        "id": number,
        "node_id": "n",
        "url": URL,
        "title": "Work",
        "labels": [],
        "locked": False,
        "author_association": "NONE",
        **urls("comments commits diff html issue patch statuses"),
        **urls("review_comment review_comments"),
        "_links": {name: {"href": URL} for name in links.split()},
    }


class GitHub:
    """What the API knows. Each thing that happens is a minute after the last."""

    def __init__(self):
        self.url = None
        self.permissions = {"maintainer": "write", "owner": "admin", "author": "write"}
        self.page_size = 100
        # Each is a status, headers and a body, given in place of the next answer.
        self.interruptions = []
        # By a word of the path, a status that it always gets.
        self.broken = {}
        self.calls, self.answers = [], []
        self._reviews, self._timelines, self._requests = {}, {}, {}
        self._clock = datetime(2026, 1, 1, tzinfo=UTC)

    def _now(self):
        self._clock += timedelta(minutes=1)
        return self._clock.strftime("%Y-%m-%dT%H:%M:%SZ")

    def review(self, login, commit, state="APPROVED", number=1):
        review = {
            "user": account(login),
            "state": state,
            "commit_id": commit,
            **({} if state == "PENDING" else {"submitted_at": self._now()}),
            "id": 1,
            "node_id": "n",
            "body": "",
            "author_association": "MEMBER",
            **urls("html pull_request"),
            "_links": {"html": {"href": URL}, "pull_request": {"href": URL}},
        }
        self._reviews.setdefault(number, []).append(review)

    def happens(self, event):
        fields = {"id": 1, "node_id": "n", "url": URL, "actor": account("author")}
        fields |= dict.fromkeys(["commit_id", "commit_url", "performed_via_github_app"])
        fields |= {"event": event, "created_at": self._now()}
        self._timelines.setdefault(1, []).append(fields)

    def committed(self, sha, parents):
        person = {"name": "Author", "email": "a@example.com", "date": self._now()}
        unsigned = {"verified": False, "reason": "unsigned"}
        unsigned |= dict.fromkeys(["signature", "payload", "verified_at"])
        commit = {
            "event": "committed",
            "sha": sha,
            "node_id": "n",
            "message": "Work",
            "author": person,
            "committer": person,
            "verification": unsigned,
            "url": URL,
            "html_url": URL,
            "tree": {"sha": sha, "url": URL},
            "parents": [{"sha": each, "url": URL, "html_url": URL} for each in parents],
        }
        self._timelines.setdefault(1, []).append(commit)

    def brought(self, commits, request):
        for commit in commits:
            self._requests.setdefault(commit, []).append(request)

    def answer(self, target, headers):
        """The status, the headers and the body for one request."""
        parts = urlsplit(target)
        self.calls.append(parts.path.removeprefix(f"/repos/{REPOSITORY}/"))
        if self.interruptions:
            return self.interruptions.pop(0)
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        for word, status in self.broken.items():
            if word in parts.path:
                return status, {}, {"message": f"No, {headers['Authorization']}"}
        for route, pattern in ROUTES.items():
            found = re.fullmatch(pattern, self.calls[-1])
            if found:
                body, links = self._page(self._content(route, unquote(found[1])), parts)
                self.answers.append((route, body))
                return 200, links, body
        return 404, {}, {"message": "Not Found"}

    def _content(self, route, key):
        if route.startswith("collaborators"):
            role = self.permissions.get(key, "read")
            user = account(key) | {"role_name": role}
            return {"permission": role, "role_name": role, "user": user}
        if route.startswith("commits"):
            return self._requests.get(key, [])
        lists = self._reviews if route.startswith("pulls") else self._timelines
        return lists.get(int(key), [])

    def _page(self, content, parts):
        if not isinstance(content, list):
            return content, {}
        query = parse_qs(parts.query)
        size = min(self.page_size, int(query.get("per_page", [30])[0]))
        page = int(query.get("page", [1])[0])
        following = f"{self.url}{parts.path}?per_page={size}&page={page + 1}"
        links = {"Link": f'<{following}>; rel="next"'} if content[page * size :] else {}
        return content[(page - 1) * size : page * size], links


@contextmanager
def serving(github):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = github.answer(self.path, self.headers)
            if status is None:
                return  # The connection is dropped.
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(data)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        github.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield github
        finally:
            server.shutdown()
