"""AWS KMS on localhost, as moto plays it."""

import logging
from contextlib import contextmanager

from benchmarks.faults import seaweed

NOWHERE = "http://127.0.0.1:0"  # Nothing can listen there.


@contextmanager
def running():
    """Yields the endpoint."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    finally:
        server.stop()


def environment(endpoint):
    """Dummy credentials, and no endpoint for a bucket."""
    variables = seaweed.environment(NOWHERE)
    del variables["AWS_ENDPOINT_URL_S3"]
    return {**variables, "AWS_ENDPOINT_URL": endpoint}


def client():
    import boto3

    return boto3.Session().client("kms")


def new_key():
    return client().create_key()["KeyMetadata"]["Arn"]
