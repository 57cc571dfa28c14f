"""Run SeaweedFS, an S3-compatible server, on localhost with one bucket."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from uuid import uuid4

BUCKET = "ledgers"
_ACCESS, _SECRET = "local", "only-" + "for-tests"


def program():
    return os.environ.get("MEMSTEWARD_TEST_WEED") or shutil.which("weed")


def new_url():
    return f"s3://{BUCKET}/{uuid4().hex}"


def environment(endpoint):
    """With these, boto3 looks for no other endpoint, file or credentials."""
    return {
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": _ACCESS,
        "AWS_SECRET_ACCESS_KEY": _SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextmanager
def running(folder):
    """Yields the endpoint."""
    folder.mkdir(parents=True, exist_ok=True)
    credentials = [{"accessKey": _ACCESS, "secretKey": _SECRET}]
    identity = {"name": "tests", "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    ports = _free_ports([f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")])
    command = [
        *(program(), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.peers=none"),
        *("-volume.max=100", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0"),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    # By default it makes seven volumes at once, and writes stall meanwhile.
    variables = {**os.environ, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    with (
        (folder / "log").open("ab") as log,
        subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log) as process,
    ):
        try:
            endpoint = f"http://127.0.0.1:{ports['s3.port']}"
            _make_bucket(endpoint, process)
            yield endpoint
        finally:
            process.kill()


def _free_ports(names):
    with ExitStack() as held:
        servers = {n: held.enter_context(socket.create_server(("127.0.0.1", 0))) for n in names}
        return {name: server.getsockname()[1] for name, server in servers.items()}


def _make_bucket(endpoint, process):
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    client = boto3.Session(_ACCESS, _SECRET, region_name="us-east-1").client(
        "s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1})
    )
    deadline = time.monotonic() + 120
    while True:
        try:
            if not client.list_buckets().get("Buckets"):
                client.create_bucket(Bucket=BUCKET)
            for _ in range(3):
                client.put_object(Bucket=BUCKET, Key="ready", Body=os.urandom(4096))
            return
        except (BotoCoreError, ClientError):
            if process.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.2)
