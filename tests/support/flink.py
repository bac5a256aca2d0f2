"""A real Flink cluster of separate processes on loopback, and clients of it."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from support.calve import BINARY, HANG_SECONDS, ROOT
from support.installs import cached, install
from support.processes import ask, free_ports

DISTRIBUTION = "apache-flink-libraries==2.1.3"  # Flink's lib and opt folders, as Apache publishes them for Python.
POM = ROOT / "tests/flink/pom.xml"
LIBRARY = BINARY.parent / "libcalve_flink.so"

OPENED = "lang net io nio lang.reflect text time util util.concurrent util.concurrent.atomic util.concurrent.locks"
JVM_OPTIONS = [
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in OPENED.split()),
]
FRUGAL = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx700m"]

SETTINGS = {
    **dict.fromkeys(
        ["jobmanager.rpc.address", "jobmanager.bind-host", "rest.address", "rest.bind-address"], "127.0.0.1"
    ),
    **dict.fromkeys(["taskmanager.host", "taskmanager.bind-host"], "127.0.0.1"),
    "execution.target": "remote",
    "parallelism.default": 2,
    "table.local-time-zone": "UTC",
    "pekko.ask.timeout": "2 min",
    "heartbeat.interval": "2 s",
    "heartbeat.timeout": "2 min",
    "web.timeout": 120_000,
    "metrics.fetcher.update-interval": "200 ms",
    "web.refresh-interval": "100 ms",
    # Flink's start scripts would work these out.
    "taskmanager.numberOfTaskSlots": 4,
    "taskmanager.cpu.cores": 1,
    **{f"taskmanager.memory.{part}.size": "128m" for part in ("framework.heap", "framework.off-heap", "task.off-heap")},
    **{f"taskmanager.memory.{part}.size": "512m" for part in ("task.heap", "jvm-metaspace")},
    **{f"taskmanager.memory.{part}.{end}": "128m" for part in ("network", "jvm-overhead") for end in ("min", "max")},
    "taskmanager.memory.managed.size": "1g",
    "taskmanager.network.sort-shuffle.min-buffers": 64,
}

LOGGING = """
rootLogger.level = INFO
rootLogger.appenderRef.out.ref = out
appender.out.type = Console
appender.out.name = out
appender.out.target = SYSTEM_ERR
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d{HH:mm:ss.SSS} %p %c{1} %m%n
"""


class FlinkError(Exception):
    """A statement or a request failed. The message is the stack trace."""


@cache
def flink_jars() -> list[Path]:
    """Flink with its SQL client and the Kafka connector."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--root-user-action=ignore", DISTRIBUTION]
    home = cached("flink-dist", DISTRIBUTION.encode(), lambda to: subprocess.run([*pip, "--target", to], check=True))
    jars = [*home.glob("pyflink/lib/*.jar"), *install(POM).iterdir()]
    jars += [jar for name in ("sql-client", "python") for jar in home.glob(f"pyflink/opt/flink-{name}-*.jar")]
    # As in Flink's scripts, flink-dist comes last.
    return sorted((jar for jar in jars if "scala" not in jar.name), key=lambda jar: ("flink-dist" in jar.name, jar))


def compile_java(name: str, source: Path, *needs: Path) -> Path:
    files = sorted(source.rglob("*.java"))
    javac = ["javac", *(f"-J{option}" for option in FRUGAL), "--release", "17", "-proc:none", "-parameters", "-g"]
    javac += ["-Xlint:all,-classfile,-path,-serial,-try", "-Werror", "-cp", ":".join(map(str, [*needs, *flink_jars()]))]
    key = b"".join(file.read_bytes() for file in files) + repr(javac).encode()

    def make(folder: Path) -> None:
        assert subprocess.call([*javac, "-d", folder, *files]) == 0, f"javac refused {source}"

    return cached(name, key, make)


@cache
def connector() -> tuple[Path, ...]:
    """The class path of the connector, without its native library, and of the tests' own Java."""
    classes = compile_java("flink-classes", ROOT / "flink/src/main/java")
    return classes, ROOT / "flink/src/main/resources", compile_java("flink-tests", ROOT / "tests/flink/java", classes)


def eventually(condition: Callable[[], object]):
    """Returns the first true result. It asks seldom, as each question costs a JVM some work."""
    deadline = time.monotonic() + HANG_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.25)
    return result


class Cluster:
    """A JobManager and TaskManagers. Each process logs to NAME.log in `folder`.

    `java` is the start of each command, and `jars` replaces `connector()`.
    """

    def __init__(
        self,
        folder: Path,
        task_managers: int = 1,
        settings: Mapping[str, object] | None = None,
        *,
        java: Sequence[object] = ("java", *FRUGAL, f"-Dcalve.library={LIBRARY}"),
        jars: Sequence[Path] | None = None,
    ) -> None:
        self.folder = folder
        self.task_managers: list[subprocess.Popen] = []
        self._started: list[subprocess.Popen] = []
        rpc_port, self.port = free_ports(2)
        (folder / "tmp").mkdir(parents=True)
        config = {**SETTINGS, "jobmanager.rpc.port": rpc_port, "rest.port": self.port, **(settings or {})}
        (folder / "config.yaml").write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in config.items()))
        (folder / "log4j.properties").write_text(LOGGING)
        # With a hosts file, Java never asks DNS.
        (folder / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
        self._java = [*java, *JVM_OPTIONS, f"-Djdk.net.hosts.file={folder}/hosts", f"-Djava.io.tmpdir={folder}/tmp"]
        self._java += [f"-Dlog4j.configurationFile={folder}/log4j.properties", f"-Duser.home={folder}"]
        self._java += ["-cp", ":".join(map(str, [*(jars or connector()), *flink_jars()]))]
        # As in Calve: a store that the test has not named is a port of ours that refuses.
        self._nowhere = socket.socket()
        self._nowhere.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{self._nowhere.getsockname()[1]}"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", "FLINK_CONF_DIR": str(folder)}
        self.env |= {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true", "no_proxy": "127.0.0.1,localhost"}
        self.env |= {"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential"}
        self.env |= dict.fromkeys(("AWS_ENDPOINT_URL", "http_proxy", "https_proxy"), nowhere)
        try:
            self.start_job_manager()
            for _ in range(task_managers):
                self.start_task_manager()
            self.wait_for_task_managers()
        except BaseException:
            self.close()
            raise

    def start(self, name: str, main_class: str, *args: object, **options) -> subprocess.Popen:
        """A JVM with the cluster's class path and settings, so a job that it executes runs on the cluster."""
        with (self.folder / f"{name}.log").open("ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "encoding": "utf-8", **options}
            command = map(str, [*self._java, main_class, *args])
            self._started.append(subprocess.Popen(list(command), cwd=self.folder, env=self.env, **options))
        return self._started[-1]

    def run(self, main_class: str, *args: object) -> str:
        """Runs a client to its end, and returns its standard output."""
        process = self.start("client", main_class, *args, stdout=subprocess.PIPE)
        output = process.communicate(timeout=HANG_SECONDS)[0]
        assert process.returncode == 0, output + self.log("client")[-5000:]
        return output

    def sql_client(self, script: str) -> str:
        """What Flink's own SQL client prints for a script."""
        (self.folder / "script.sql").write_text(script)
        output = self.run("org.apache.flink.table.client.SqlClient", "--file", self.folder / "script.sql")
        assert "[ERROR]" not in output, output
        return output

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def start_job_manager(self) -> None:
        """A new one knows no jobs. TaskManagers find it by themselves."""
        main_class = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
        self.job_manager = self.start("jobmanager", main_class, "--configDir", self.folder)

        def listens() -> bool:
            assert self.job_manager.poll() is None, self.log("jobmanager")[-5000:]
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listens)

    def start_task_manager(self) -> subprocess.Popen:
        main_class = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
        name = f"taskmanager-{len(self.task_managers)}"
        resource = f"-Dtaskmanager.resource-id={name}"
        self.task_managers.append(self.start(name, main_class, "--configDir", self.folder, resource))
        return self.task_managers[-1]

    def wait_for_task_managers(self) -> None:
        """Until all that are alive have registered."""

        def have_registered() -> bool:
            alive = {f"taskmanager-{n}" for n, each in enumerate(self.task_managers) if each.poll() is None}
            assert alive or not self.task_managers, self.log("taskmanager-0")[-5000:]
            try:
                return alive <= {each["id"] for each in self.rest("taskmanagers")["taskmanagers"]}
            except FlinkError:  # It is still starting.
                return False

        eventually(have_registered)

    @staticmethod
    def kill(process: subprocess.Popen) -> None:
        with process:
            process.kill()

    def rest(self, path: str, body: object = None, method: str | None = None):
        data = None if body is None else json.dumps(body).encode()
        url = f"http://127.0.0.1:{self.port}/{path}"
        request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=HANG_SECONDS
            ) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise FlinkError(error.read().decode()) from None

    def state(self, job: str) -> str:
        return self.rest(f"jobs/{job}/status")["status"]

    def failures(self, job: str) -> list[str]:
        """Stack traces, newest first."""
        return [entry["stacktrace"] for entry in self.rest(f"jobs/{job}/exceptions")["exceptionHistory"]["entries"]]

    def cancel(self, job: str) -> None:
        self.rest(f"jobs/{job}?mode=cancel", method="PATCH")
        eventually(lambda: self.state(job) == "CANCELED")

    def cancel_all(self) -> None:
        for job in self.rest("jobs")["jobs"]:
            if job["status"] not in ("FINISHED", "FAILED", "CANCELED"):
                self.cancel(job["id"])

    def savepoint(self, job: str, *, stop: bool = False, drain: bool = False) -> str:
        """Returns its location."""
        target = f"file://{self.folder}/savepoints"
        stopping = {"targetDirectory": target, "drain": drain}
        path, body = ("stop", stopping) if stop else ("savepoints", {"target-directory": target})
        request = self.rest(f"jobs/{job}/{path}", body)["request-id"]
        outcome = eventually(lambda: self.rest(f"jobs/{job}/savepoints/{request}").get("operation"))
        if "location" not in outcome:
            raise FlinkError(outcome["failure-cause"]["stack-trace"])
        return outcome["location"]

    def close(self) -> None:
        for process in self._started:
            self.kill(process)
        self._nowhere.close()


class Result:
    """Of a statement that has started. `job` is its job's id, if it has one."""

    def __init__(self, session: "Session", number: int, job: str) -> None:
        self._session, self._number, self.job = session, number, job

    def changes(self, count: int = -1) -> list[tuple]:
        """Waits for the next `count` rows, or else for the end. Each starts with its kind, such as "+I"."""
        return [(kind, *values) for kind, values in self._session.call("take", number=self._number, count=count)]

    def rows(self, count: int = -1) -> list[tuple]:
        changes = self.changes(count)
        assert all(change[0] == "+I" for change in changes), changes
        return [change[1:] for change in changes]


class Session:
    """One long-lived JVM with a TableEnvironment, whose jobs run on the cluster."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._process = cluster.start(
            "session", "calve.flink.SqlSession", stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def call(self, op: str, **arguments):
        line = ask(self._process, {"op": op, **arguments})
        assert line, f"the session hung or died during {op}:\n{self.cluster.log('session')[-5000:]}"
        reply = json.loads(line)
        if "error" in reply:
            raise FlinkError(reply["error"])
        return reply["result"]

    def reset(self, warehouse: Path | None = None, mode: str = "batch", settings: Mapping | None = None) -> None:
        """A new TableEnvironment. With `warehouse`, its current catalog is the embedded one there, named `lake`."""
        self.call("reset", settings={"execution.runtime-mode": mode, **(settings or {})})
        if warehouse:
            self.run(f"CREATE CATALOG lake WITH ('type'='calve', 'warehouse'='{warehouse}')")
            self.run("USE CATALOG lake")

    def set(self, settings: Mapping[str, object]) -> None:
        self.call("set", settings=settings)

    def start(self, sql: str) -> Result:
        return Result(self, **self.call("start", sql=sql))

    def run(self, sql: str) -> list[tuple]:
        """Waits for the statement's end, an INSERT's too."""
        return self.start(sql).rows()
