"""Iceberg's REST compatibility kit, against the embedded catalog."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.calve import ROOT
from support.installs import cached, copy_jars
from support.server import Server, secret_of, write_access

pytestmark = pytest.mark.slow

PROJECT = ROOT / "tests/interop/rest_kit"

TABLES, VIEWS = "CalveCatalogTests", "RESTCompatibilityKitViewCatalogTests"

# Every test of the kit that does not pass, and how it ends. docs/serve.md has the same list.
EXCLUDED = {
    TABLES: {
        # The protocol has no path for the empty namespace.
        "createAndDropEmptyNamespace": "skipped",
        "listNamespacesWithEmptyNamespace": "skipped",
        "listTablesInEmptyNamespace": "skipped",
        "namespacePropertiesOnEmptyNamespace": "skipped",
        # The kit turns these off for every server.
        "createTableInUniqueLocation": "skipped",
        "testNamespaceWithSlash": "skipped",
        "testTableNameWithSlash": "skipped",
        # A SQL catalog stores a namespace's levels with dots between them.
        "testNamespaceWithDot": "BadRequestException",
        # It wants a 404 in the words of Java's file reader. Calve never lets a damaged table pass for an absent one.
        "testLoadTableWithMissingMetadataFile": "Expecting code to raise a throwable",
    },
    VIEWS: {"listViewsInEmptyNamespace": "skipped"},
}


def build_kit() -> str:
    """Returns the class path. The build is kept in the cache folder, under the hash of its sources."""

    def make(folder: Path) -> None:
        copy_jars(PROJECT / "pom.xml", folder)
        subprocess.run(["javac", "-cp", "jars/*", "-d", "classes", *folder.glob("*.java")], cwd=folder, check=True)

    folder = cached("rest-kit", b"".join(file.read_bytes() for file in sorted(PROJECT.iterdir())), make)
    return f"{folder}/classes:{folder}/jars/*"


@pytest.mark.parametrize(("suite", "passes"), [(TABLES, 97), (VIEWS, 50)])
def test_the_compatibility_kit(calve, tmp_path, suite, passes):
    scratch = calve.warehouse / "scratch"  # The kit places tables and views in Java's temporary folder.
    scratch.mkdir(parents=True)
    with Server(calve, "--access", write_access(calve, kit={"admin": "*"})) as server:
        properties = {
            "uri": server.url,
            "credential": f"kit:{secret_of('kit')}",
            "io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
            "rck.local": "false",
            "rck.requires-namespace-create": "true",
            "rck.supports-names-with-dot": "true",
            "java.io.tmpdir": scratch,
            "jdk.net.hosts.file": "/etc/hosts",  # With it, Java never asks DNS.
        }
        java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "-cp", build_kit()]
        java += [f"-D{key}={value}" for key, value in properties.items()]
        console = ["org.junit.platform.console.ConsoleLauncher", "execute", "--details=none", "--reports-dir=."]
        command = [*java, *console, f"--select-class=org.apache.iceberg.rest.{suite}"]
        subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=600, check=False)

    cases = ElementTree.parse(tmp_path / "TEST-junit-jupiter.xml").findall("testcase")
    others = {
        case.get("name").partition("(")[0]: f"{outcome.tag}: {outcome.text}"
        for case in cases
        for outcome in case
        if outcome.tag in ("failure", "error", "skipped")
    }
    for name, cause in EXCLUDED[suite].items():
        assert cause in others.pop(name, "it passes"), name
    assert not others, "\n".join(f"{name}: {text[:1000]}" for name, text in others.items())
    assert len(cases) - len(EXCLUDED[suite]) == passes
