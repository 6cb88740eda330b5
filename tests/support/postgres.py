"""A throw-away Postgres server."""

import os
import shutil
import subprocess
import uuid
from pathlib import Path
from tempfile import mkdtemp

import psycopg

from tests.support.cluster import Process, listens
from tests.support.machine import free_port, program, until


class Postgres:
    def __init__(self):
        self.programs = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).parent
        self.folder, self.port = mkdtemp(prefix="fitserve-postgres-"), free_port()
        self.user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")

    def _run(self, name, *arguments):
        command = [self.programs / name, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder}"
        self._run("pg_ctl", "start", "-w", "-l", f"{self.folder}/log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        server, name = f"postgresql://postgres@127.0.0.1:{self.port}", f"t{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class PgBouncer(Process):
    """In transaction mode, with fewer sessions than its clients have connections."""

    def __init__(self, postgres):
        self.postgres, self.port, folder = postgres, free_port(), Path(postgres.folder)
        (folder / "users.txt").write_text('"postgres" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {folder}/users.txt\n"
            "pool_mode = transaction\ndefault_pool_size = 3\n"
        )
        user = ["--user", postgres.user] if postgres.user else []
        super().__init__(folder, [program("pgbouncer"), *user, folder / "pgbouncer.ini"])

    def __enter__(self):
        self.launch()
        until(lambda: listens(self.port))
        return self

    def new_database(self):
        return self.postgres.new_database().replace(f":{self.postgres.port}/", f":{self.port}/")
