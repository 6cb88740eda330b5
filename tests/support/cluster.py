"""A Dask cluster and an S3 server, as real processes on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import trustme

from tests.support.machine import answers, free_port, until

BIN = Path(sys.executable).parent


class Process:
    def __init__(self, folder, command, env=None):
        self.command, self.env = [str(part) for part in command], os.environ | (env or {})
        self.log = Path(folder, f"{Path(command[0]).name}.log")

    def launch(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = launch

    def __exit__(self, *_):
        self.kill()


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


class S3(Process):
    store = "s3://bucket/fitserve"

    def __init__(self, folder):
        port = free_port()
        super().__init__(folder, [BIN / "moto_server", "--host", "127.0.0.1", "--port", port])
        self.url = f"http://127.0.0.1:{port}"
        self.client_env = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.env |= self.client_env

    def __enter__(self):
        self.launch()
        until(lambda: answers(self.url))
        httpx.put(f"{self.url}/bucket").raise_for_status()
        return self


def tls_env(folder):
    authority, ca, pem = trustme.CA(), Path(folder, "ca.pem"), Path(folder, "dask.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    files = {"CA_FILE": ca} | {f"{role}__CERT": pem for role in ("CLIENT", "SCHEDULER", "WORKER")}
    return {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(file) for name, file in files.items()}


class Dask:
    """A scheduler and two workers."""

    def __init__(self, folder, env=None, protocol="tcp", nanny=True):
        self.port = free_port()
        self.address = f"{protocol}://127.0.0.1:{self.port}"
        local = ["--host", "127.0.0.1", "--protocol", protocol, "--no-dashboard"]
        local += ["--dashboard-address", "127.0.0.1:0"]
        self.scheduler = Process(
            folder, [BIN / "dask", "scheduler", "--port", self.port, *local], env
        )
        worker = [BIN / "dask", "worker", self.address, "--nthreads", 1, *local]
        worker += ["--local-directory", folder, "--nanny" if nanny else "--no-nanny"]
        self.workers = [Process(folder, worker, env) for _ in range(2)]

    def __enter__(self):
        for process in (self.scheduler, *self.workers):
            process.launch()
        until(lambda: listens(self.port))
        return self

    def __exit__(self, *_):
        for process in (*self.workers, self.scheduler):
            process.kill()
