import itertools
import json
import shutil
import socket
import ssl

import pytest

from gzhooks.cli.webhook import main
from tests.delivery.receiver import ENV, SECRET, receiver
from tests.delivery.support import R1, at


@pytest.fixture
def post(tmp_path, monkeypatch, capsysbinary):
    """Run the adapter on one event, and give its reply."""
    event = {
        "event_id": R1,
        "type": "spec-approved",
        "occurred_at": "2030-01-01T00:00:00Z",
    }
    file = tmp_path / "event.json"
    file.write_text(json.dumps({**event, "payload_hash": "a" * 64}))

    def run(*argv, **env):
        for name, value in (ENV | env).items():
            monkeypatch.setenv(name, value)
        assert main([*argv, str(file), "--json", "--contract", "3"]) == 0
        out, err = capsysbinary.readouterr()
        for secret in (SECRET[6:], "in-the-url"):
            assert secret.encode() not in out + err
        return json.loads(out)

    return run


def test_a_retry_sends_the_same_signed_cloud_event_and_no_secret_is_stored(plan, home):
    plan.approve()
    with receiver([503, 204].__getitem__) as (url, requests):
        plan.repo.gz(
            "adapter",
            "add",
            "--",
            "gzhooks-webhook",
            url,
            "--source",
            "urn:team:my app",
        )
        result = plan.gz("drain", "--wait", env=ENV | at(0))

    first, second = requests
    (event,) = plan.document["events"]
    message_id = f"msg_{event['payload_hash']}"
    assert event.pop("delivery")["status"] == "succeeded"
    assert first["body"] == second["body"]
    assert (
        first["headers"]["webhook-id"] == second["headers"]["webhook-id"] == message_id
    )
    assert first["headers"].get_content_type() == "application/cloudevents+json"
    assert first["event"] == {
        "specversion": "1.0",
        "id": message_id,
        "source": "urn:team:my%20app",
        "type": "gzhooks.spec-approved",
        "subject": R1,
        "time": event["occurred_at"],
        "datacontenttype": "application/json",
        "data": event,
    }
    files = [
        path
        for folder in (plan.repo.root, home)
        for path in folder.rglob("*")
        if path.is_file()
    ]
    assert (
        SECRET[6:].encode()
        not in b"".join(path.read_bytes() for path in files) + result.text.encode()
    )


@pytest.mark.parametrize(
    ("statuses", "outcome"),
    [
        ([200, 202, 204], "succeeded"),
        ([408, 429, 500, 503, None], "retryable"),
        ([301, 302, 307, 308, 400, 401, 404, 410], "terminal"),
    ],
)
def test_the_answer_decides_the_outcome_and_no_redirect_is_followed(
    post, statuses, outcome
):
    with receiver(statuses.__getitem__) as (url, requests):
        replies = [post(url) for _ in statuses]
    assert [reply["status"] for reply in replies] == [outcome] * len(requests)
    assert [request["status"] for request in requests] == statuses


@pytest.mark.parametrize("interim", [[103], [102], [199], [100, 103, 103, 100, 102]])
def test_only_the_final_answer_counts(post, interim):
    with receiver([200, 503, 400, None].__getitem__, interim=interim) as (url, _):
        statuses = [post(url)["status"] for _ in range(4)]
    assert statuses == ["succeeded", "retryable", "terminal", "retryable"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_over_tls_the_certificate_is_checked_and_the_final_answer_counts(post, repo):
    options = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem "
        "-subj /CN=receiver -addext subjectAltName=IP:127.0.0.1"
    )
    repo.run("openssl", *options.split())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(repo / "certificate.pem", repo / "key.pem")

    with receiver(lambda _: 200, interim=[103], tls=tls) as (url, requests):
        untrusted = post(url)
        trusted = post(url, SSL_CERT_FILE=str(repo / "certificate.pem"))

    assert "SSLCertVerificationError" in untrusted["error"]["message"]
    assert (trusted["status"], len(requests)) == ("succeeded", 1)


def test_endless_interim_answers_run_into_the_time_out(post):
    with receiver(lambda _: None, interim=itertools.repeat(102)) as (url, _):
        reply = post("--timeout", "0.2", url)
    assert (reply["status"], reply["error"]["code"]) == ("retryable", "WEBHOOK_TIMEOUT")


def test_a_receiver_that_is_silent_or_down_is_retried(post):
    with socket.create_server(("127.0.0.1", 0)) as silent, socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        urls = [f"http://127.0.0.1:{end.getsockname()[1]}/" for end in (silent, down)]
        slow, refused = (post("--timeout", "0.1", url) for url in urls)
    assert (slow["status"], slow["error"]["code"]) == ("retryable", "WEBHOOK_TIMEOUT")
    assert refused["status"] == "retryable"
    assert "ConnectionRefusedError" in refused["error"]["message"]


def test_the_body_of_an_answer_is_not_read(post):
    with receiver(lambda _: 200, headers={"content-length": 2**40}) as (url, _):
        assert post(url)["status"] == "succeeded"


def test_only_the_schemes_proxy_is_used_and_no_netrc(post, home):
    (home / ".netrc").write_text("default login user password hunter2\n")
    with (
        receiver(lambda _: 200) as (url, direct),
        receiver(lambda _: 200) as (proxy, proxied),
    ):
        address = proxy.split("/")[2]
        post(url, no_proxy="", all_proxy=f"http://{address}")
        post(url, no_proxy="127.0.0.1", http_proxy=address)
        post(url, no_proxy="", http_proxy=f"user:word@{address}")

    assert [request["headers"]["authorization"] for request in direct] == [None, None]
    (request,) = proxied
    assert request["target"] == url
    assert request["headers"]["proxy-authorization"] == "Basic dXNlcjp3b3Jk"


@pytest.mark.parametrize("scheme", ["ftp", "socks5"])
def test_an_unusable_proxy_is_retried_without_being_repeated(post, scheme):
    with receiver(lambda _: 200) as (url, requests):
        proxy = url.replace("http://", f"{scheme}://in-the-url@")
        reply = post(url, no_proxy="", http_proxy=proxy)
    assert (reply["error"]["code"], requests) == ("WEBHOOK_UNREACHABLE", [])


@pytest.mark.parametrize("secret", ["", "whsec_", "not base64!", "é"])
def test_without_a_usable_secret_nothing_is_sent(post, secret):
    with receiver(lambda _: 200) as (url, requests):
        reply = post(url, GZHOOKS_WEBHOOK_SECRET=secret)
    assert (reply["status"], reply["error"]["code"], requests) == (
        "retryable",
        "WEBHOOK_SECRET_INVALID",
        [],
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("http:", "ftp:"),
        ("//", "//user:in-the-url@"),
        ("hook", "a\r\nb: c"),
        ("hook", "é"),
        ("1:", "1:x"),
    ],
)
def test_an_unusable_url_is_refused_without_being_repeated(post, old, new):
    with receiver(lambda _: 200) as (url, requests):
        reply = post(url.replace(old, new))
    assert (reply["error"]["code"], requests) == ("WEBHOOK_URL_INVALID", [])
