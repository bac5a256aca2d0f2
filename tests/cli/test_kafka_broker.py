"""Kafka behind TLS and SASL, and a broker that fails. These tests have a broker of their own."""

import os
import subprocess

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from support.calve import HANG_SECONDS
from support.job import Job
from support.kafka import Broker
from support.topic_rows import FOLLOW, GROUP, follow_advice, ids, numbered, offsets, size_of
from support.waiting import wait_for_rows, wait_until

pytestmark = pytest.mark.slow

PASSWORD = "correct-horse"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With two self-signed certificates for loopback: broker.pem and stranger.pem, each with its key."""
    folder = tmp_path_factory.mktemp("broker")
    for name in ("broker", "stranger"):
        command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run([*command.split(), *files], cwd=folder, check=True, capture_output=True)
        (folder / f"{name}.pem").write_text("".join((folder / f"{name}.{end}").read_text() for end in ("key", "crt")))
    return folder


@pytest.fixture(scope="module")
def broker(folder):
    security = "org.apache.kafka.common.security"
    broker = Broker(
        folder,
        listeners=["SSL", "SASL_SSL"],
        config={
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": folder / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": folder / "broker.crt",
            "ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{security}.plain.PlainLoginModule required user_ann="{PASSWORD}";'
            ),
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "super.users": "User:ANONYMOUS",
        },
    )
    scram = UserScramCredentialUpsertion(
        "ann", ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), PASSWORD.encode()
    )
    broker.admin(lambda client: client.alter_user_scram_credentials([scram]))
    yield broker
    broker.stop()


@pytest.fixture
def topic(broker):
    name = broker.topic()
    broker.produce(name, numbered(0, 3))
    return name


def flags(settings):
    return [f"--kafka={name}={value}" for name, value in settings.items()]


def sasl(folder, changes=()):
    settings = {"security.protocol": "SASL_SSL", "ssl.ca.location": folder / "broker.crt", "sasl.mechanism": "PLAIN"}
    return flags(settings | {"sasl.username": "ann", "sasl.password": PASSWORD} | dict(changes))


def sasl_url(broker, topic):
    return f"kafka://{broker.addresses['SASL_SSL']}/{topic}"


def forbid(broker, kind, name):
    """Once a resource has a rule, only those whom a rule names may use it."""
    rule = AclBinding(
        kind, name, ResourcePatternType.LITERAL, "User:bob", "*", AclOperation.ALL, AclPermissionType.ALLOW
    )
    broker.admin(lambda client: client.create_acls([rule]))
    broker.topic()  # The broker applies changes in order.


def segment(folder, topic):
    (path,) = (folder / f"data/{topic}-0").glob("*.log")
    return path


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_sasl_over_tls_leaves_no_secret(calve, broker, folder, topic, mechanism):
    settings = sasl(folder, {"sasl.mechanism": mechanism, "debug": "all"})
    log = calve.run("ingest", sasl_url(broker, topic), "db.t", *settings).stderr
    assert ids(calve) == [0, 1, 2]
    assert broker.group_offsets(GROUP, topic) == {0: 3}
    broker.produce(topic, numbered(3, 1))
    log += calve.run("stream", "reset", "db.t", "--to", "latest", *settings).stderr
    assert offsets(calve) == [4]
    assert "librdkafka" in log
    assert PASSWORD not in log
    assert not [path for path in calve.warehouse.rglob("*.*") if PASSWORD.encode() in path.read_bytes()]


def test_tls_with_a_client_certificate(calve, broker, folder, topic):
    url = f"kafka://{broker.addresses['SSL']}/{topic}"
    settings = {"security.protocol": "SSL", "ssl.ca.location": folder / "broker.crt"}
    assert "certificate" in calve.run("ingest", url, "db.t", *flags(settings), "--follow", status=1).stderr
    settings |= {"ssl.certificate.location": folder / "broker.crt", "ssl.key.location": folder / "broker.key"}
    calve.run("ingest", url, "db.t", *flags(settings))
    assert ids(calve) == [0, 1, 2]


@pytest.mark.parametrize("follow", [[], FOLLOW])
def test_a_refused_handshake_is_not_waited_out(calve, broker, folder, topic, follow):
    for change, cause in [
        ({"sasl.password": "wrong-horse"}, "Invalid username or password"),
        ({"ssl.ca.location": folder / "stranger.crt"}, "certificate verify failed"),
    ]:
        message = calve.run("ingest", sasl_url(broker, topic), "db.t", *sasl(folder, change), *follow, status=1).stderr
        assert cause in message
        assert "horse" not in message


def test_a_forbidden_topic_is_an_error_and_a_forbidden_group_a_warning(calve, broker, folder, topic):
    command = ["ingest", sasl_url(broker, topic), "db.t", *sasl(folder, {"group.id": topic})]
    forbid(broker, ResourceType.GROUP, topic)
    assert "The table is not affected" in calve.run(*command, "--start", "1970-01-01").stderr
    assert ids(calve) == [0, 1, 2]
    forbid(broker, ResourceType.TOPIC, topic)
    assert "Topic authorization failed" in calve.run(*command, "--follow", status=1).stderr


def test_a_damaged_batch_is_not_skipped(calve, broker, folder, topic):
    broker.produce(topic, numbered(3, 1, text="intact"))
    broker.produce(topic, numbered(4, 1))
    with segment(folder, topic).open("r+b") as file:
        file.seek(file.read().index(b"intact"))
        file.write(b"broken")
    message = calve.run("ingest", broker.url(topic), "db.t", status=1).stderr
    assert f"topic {topic}, partition 0, offset 3: " in message
    assert "CRC32C" in message
    assert ids(calve) == [0, 1, 2]


def test_an_outage_pauses_the_job(calve, broker, topic):
    job = Job(calve, broker.url(topic), "db.t", *FOLLOW)
    other = Job(calve, broker.url(topic), "db.other", "--follow", "--checkpoint-interval", "1h")
    wait_for_rows(calve, "db.t", 3)
    other.wait_for(read_bytes_total=size_of(numbered(0, 3)))
    broker.stop()
    try:
        job.wait_for(source_up=0, ready=0)
        assert job.get("/healthz")[0] == 200
        other.stop()
        assert calve.count("db.other") == 3
    finally:
        broker.start()
    broker.produce(topic, numbered(3, 3))
    job.wait_for(committed_rows_total=6, source_up=1, ready=1)
    wait_until(lambda: broker.group_offsets(GROUP, topic) == {0: 6})
    job.stop()
    assert ids(calve) == list(range(6))
    assert job.log.count("Waiting for it") == 1


def test_a_log_that_was_cut_and_has_grown_again_stops_the_job(calve, broker, folder, topic):
    size = segment(folder, topic).stat().st_size
    broker.produce(topic, numbered(3, 2))
    calve.run("ingest", broker.url(topic), "db.t")
    job = Job(calve, broker.url(topic), "db.running", *FOLLOW)
    wait_for_rows(calve, "db.running", 5)
    broker.stop()
    os.truncate(segment(folder, topic), size)  # As a crash loses what was not flushed.
    broker.start()
    broker.produce(topic, numbered(5, 4))

    assert job.process.wait(HANG_SECONDS) == 1
    assert "--to 0:3`" in job.log
    message = calve.run("ingest", broker.url(topic), "db.t", status=1).stderr
    assert "was truncated" in message
    follow_advice(calve, message, "--to 0:3")
    calve.run("ingest", broker.url(topic), "db.t")
    assert ids(calve) == list(range(9))


def test_a_start_is_kept_while_the_coordinator_is_not_ready(calve, tmp_path):
    broker = Broker(tmp_path / "new", with_groups=False)
    try:
        topic = broker.topic()
        broker.produce(topic, numbered(0, 3))
        calve.run("ingest", broker.url(topic), "db.t", "--start", "latest")
        assert broker.group_offsets(GROUP, topic) == {0: 3}
    finally:
        broker.stop()
