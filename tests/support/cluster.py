"""A Dask cluster and an S3 server, as real processes on loopback."""

import os
import select
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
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
        self.port = port = free_port()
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


class Relay(socketserver.ThreadingTCPServer):
    """Stands before an S3 server, and can hold its requests back or refuse them."""

    daemon_threads = True
    SECRET = "a signed request"

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.url, self._port = f"http://127.0.0.1:{self.server_address[1]}", port
        self._gate, self._refusal = threading.Lock(), None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def holding(self):
        return self._gate

    @contextmanager
    def refusing(self, status, code):
        body = f"<Error><Code>{code}</Code><Message>{self.SECRET}</Message></Error>"
        head = f"HTTP/1.1 {status} No\r\nConnection: close\r\nContent-Length: {len(body)}"
        self._refusal = f"{head}\r\n\r\n{body}".encode()
        try:
            yield
        finally:
            self._refusal = None

    def finish_request(self, caller, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as s3:
            while True:
                source = select.select([caller, s3], [], [])[0][0]
                with self._gate:
                    data = source.recv(2**20)
                if not data:
                    return
                if source is caller and self._refusal:
                    caller.sendall(self._refusal)
                    while caller.recv(2**20):
                        pass
                    return
                (s3 if source is caller else caller).sendall(data)


def tls_env(folder):
    authority, ca, pem = trustme.CA(), Path(folder, "ca.pem"), Path(folder, "dask.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    files = {"CA_FILE": ca} | {f"{role}__CERT": pem for role in ("CLIENT", "SCHEDULER", "WORKER")}
    return {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(file) for name, file in files.items()}


class Dask:
    """A scheduler and its workers."""

    def __init__(self, folder, env=None, protocol="tcp", nanny=True, workers=2):
        self.port = free_port()
        self.address = f"{protocol}://127.0.0.1:{self.port}"
        local = ["--host", "127.0.0.1", "--protocol", protocol, "--no-dashboard"]
        local += ["--dashboard-address", "127.0.0.1:0"]
        self.scheduler = Process(
            folder, [BIN / "dask", "scheduler", "--port", self.port, *local], env
        )
        worker = [BIN / "dask", "worker", self.address, "--nthreads", 1, *local]
        worker += ["--local-directory", folder, "--nanny" if nanny else "--no-nanny"]
        self.workers = [Process(folder, worker, env) for _ in range(workers)]

    def __enter__(self):
        for process in (self.scheduler, *self.workers):
            process.launch()
        until(lambda: listens(self.port))
        return self

    def __exit__(self, *_):
        for process in (*self.workers, self.scheduler):
            process.kill()
