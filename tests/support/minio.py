"""A real MinIO server on loopback."""

import base64
import os
import subprocess
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from support.processes import free_ports
from support.waiting import wait_for_port, wait_until

ACCESS_KEY = "calve-test"
SECRET_KEY = "calve-test-secret"
REGION = "us-east-1"
KMS_KEY = "test-key"


class Minio:
    """With `certificates`, a folder that holds public.crt and private.key, it speaks TLS."""

    def __init__(self, folder: Path, certificates: Path | None = None, region: str = "") -> None:
        (self.port,) = free_ports(1)
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{self.port}"
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "MINIO_DOMAIN": "localhost"}
        env |= {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY, "MINIO_SITE_REGION": region}
        env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
        env |= {"MINIO_CI_CD": "1", "MINIO_DRIVE_SYNC": "off", "MINIO_API_ODIRECT": "off"}
        env["MINIO_KMS_SECRET_KEY"] = f"{KMS_KEY}:{base64.b64encode(bytes(32)).decode()}"
        # --quiet also skips the check for updates.
        command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{self.port}", folder / "data"]
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "--certs-dir", certificates or folder / "certs"], stdout=log, stderr=log, env=env
            )
        self._verify = str(certificates / "ca.crt") if certificates else None
        self._region = region or REGION

        def serves() -> bool:
            try:
                return bool(self.client.list_buckets())
            except self.client.exceptions.ClientError:
                return False

        try:
            wait_for_port(self.process, self.port, folder / "log")
            wait_until(serves)
        except BaseException:
            self.close()
            raise

    @cached_property
    def client(self):
        """boto3's."""
        import boto3

        keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY}
        return boto3.client("s3", endpoint_url=self.url, region_name=self._region, verify=self._verify, **keys)

    def bucket(self) -> "Bucket":
        name = f"b-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return Bucket(self, name)

    def close(self) -> None:
        with self.process:
            self.process.kill()


@dataclass
class Bucket:
    server: Minio
    name: str

    @property
    def url(self) -> str:
        return f"s3://{self.name}"

    def properties(self, endpoint: str | None = None) -> dict[str, str]:
        """For Calve, PyIceberg and Java. `endpoint` is that of a proxy."""
        keys = {"s3.access-key-id": ACCESS_KEY, "s3.secret-access-key": SECRET_KEY}
        return {"s3.endpoint": endpoint or self.server.url, "s3.region": REGION, "s3.path-style-access": "true"} | keys

    def environment(self, endpoint: str | None = None) -> dict[str, str]:
        keys = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
        return {"AWS_ENDPOINT_URL": endpoint or self.server.url, "AWS_REGION": REGION} | keys

    def put(self, key: str, content: bytes) -> None:
        self.server.client.put_object(Bucket=self.name, Key=key, Body=content)

    def get(self, key: str) -> bytes:
        return self.server.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self, prefix: str = "") -> list[str]:
        pages = self.server.client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return [each["Key"] for page in pages for each in page.get("Contents", [])]

    def unfinished_uploads(self, key: str) -> int:
        """MinIO tells buckets apart only when it is asked for one key."""
        return len(self.server.client.list_multipart_uploads(Bucket=self.name, Prefix=key).get("Uploads", []))
