"""Catalogs' properties, right and wrong. No real server takes part."""

import re
import socket

import pytest
import yaml

from support.calve import ROOT
from support.certificates import server_context
from support.lake import configure
from support.proxy import HttpProxy

HTTP_KINDS = ["rest", "nessie", "glue"]


def refusal(calve, kind, url, more=()):
    """What an ingest says, which would wait for a server that it took to be down for a while."""
    glue = {"glue.region": "eu-west-1", "glue.access-key-id": "key", "glue.secret-access-key": "the-secret"}
    url = url.replace("://", "://user:the-secret@")
    configure(calve, {"type": kind, "uri": url, "glue.endpoint": url, **glue, **dict(more)})
    errors = calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t", status=1).stderr
    assert "the-secret" not in errors
    return errors


@pytest.mark.parametrize("kind", HTTP_KINDS)
@pytest.mark.parametrize("listens", [False, True])
def test_an_address_where_nothing_answers_fails_an_ingest(calve, kind, listens):
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listens:
            mute.listen()
        url = f"http://127.0.0.1:{mute.getsockname()[1]}"
        limits = {"rest.client.socket-timeout-ms": "500", "glue.timeout-ms": "500"}
        assert f"cannot reach {url}: {'Timeout' if listens else ''}" in refusal(calve, kind, url, limits)


@pytest.mark.parametrize("kind", HTTP_KINDS)
def test_an_unknown_certificate_fails_an_ingest(calve, kind):
    with HttpProxy(calve.nowhere, tls=server_context(calve.home)[1]) as server:
        assert re.search(f"{server.url}.*certificate", refusal(calve, kind, server.url))
        assert not server.log


@pytest.mark.parametrize("kind", HTTP_KINDS)
def test_a_refused_credential_fails_an_ingest(calve, kind):
    with HttpProxy(calve.nowhere) as server:
        server.rule = lambda _: (401, {}, b"{}")
        assert re.search(f"{server.url}.* 401", refusal(calve, kind, server.url, {"token": "the-secret"}))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"type": "rest"}, "it has no `uri`"),
        ({"type": "rest", "uri": "127.0.0.1"}, "the URL must have the form"),
        ({"uri": "http://127.0.0.1:1", "rest.auth.type": "google"}, "'google' is not a kind of authentication"),
        ({"uri": "http://127.0.0.1:1", "rest.auth.type": "oauth2"}, "needs a `token` or a `credential`"),
        ({"uri": "http://127.0.0.1:1", "rest.auth.type": "sigv4"}, "Give rest.signing-region"),
        ({"type": "glue", "glue.endpoint": "http://127.0.0.1:1"}, "Give glue.region"),
        (
            {"type": "glue", "glue.region": "a", "glue.endpoint": "http://127.0.0.1:1", "glue.access-key-id": "k"},
            "give both",
        ),
        ({"type": "nessie", "uri": "http://127.0.0.1:1/api/v1"}, "ends in /api/v2"),
    ],
)
def test_a_wrong_configuration_is_a_usage_error(calve, given, message):
    configure(calve, given)
    assert message in calve.run("list", status=2).stderr


def test_the_documented_configurations_are_accepted(connect):
    """Opening a catalog contacts nothing."""
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/catalogs.md").read_text(), re.DOTALL)
    catalogs = [each for block in blocks for each in yaml.safe_load(block)["catalog"].values()]
    assert {each["type"] for each in catalogs} == {"sql", "hadoop", "hive", "rest", "glue", "nessie"}
    driver = connect({})
    for properties in catalogs:
        driver.catalog = {key: str(value) for key, value in properties.items()}
        assert "SECRET" not in driver.describe_catalog([])
