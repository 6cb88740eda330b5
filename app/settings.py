"""Every setting, read from `FITSERVE_*` environment variables."""

import math
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MB = 2**20
Keys = Annotated[list[str], NoDecode, Field(repr=False)]


class Limits(BaseSettings):
    """The bounds on a table and a fit. They travel with the work to wherever it runs."""

    model_config = SettingsConfigDict(
        env_prefix="FITSERVE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    max_columns: PositiveInt = 10_000
    max_cell_kb: PositiveInt = 1024
    max_unpacked_mb: PositiveFloat = 4096
    max_matrix_mb: PositiveFloat = 8192
    max_evaluated_cells: PositiveInt = 50_000_000
    job_memory_mb: PositiveFloat | None = None
    table_memory_mb: PositiveFloat | None = None
    exact_cells: PositiveInt = 4_000_000
    block_kb: PositiveFloat = 8192

    @property
    def fit_mb(self) -> float:
        """What a fit may take, beside a worker's libraries and the table."""
        return min(self.max_matrix_mb, 0.75 * ((self.job_memory_mb or math.inf) - 250))

    @property
    def block_bytes(self) -> int:
        return math.ceil(self.block_kb * 1024)


class Settings(Limits):
    store: str = "./models_store"
    database_url: str | None = Field(None, repr=False)
    api_keys: Keys = []
    predict_keys: Keys = []
    no_auth: bool = False
    root_path: str = ""
    access_log: bool = True
    dask_scheduler: str | None = Field(None, pattern="^(tcp|tls)://")
    max_upload_mb: PositiveFloat = 2048
    max_body_mb: PositiveFloat = 64
    max_header_kb: PositiveInt = 64
    max_reply_cells: PositiveInt = 10_000_000
    max_queued_requests: PositiveInt = 100
    stall_seconds: PositiveFloat = 60
    shutdown_seconds: PositiveInt = 20
    report_cache_mb: PositiveFloat = 64
    cache_mb: PositiveFloat = 512
    job_workers: PositiveInt = 2
    worker_idle_seconds: PositiveFloat = 600
    job_timeout_seconds: PositiveFloat = 3600
    max_queued_jobs: PositiveInt = 1000
    keep_days: PositiveFloat = 90
    lease_seconds: float = Field(15, ge=1)

    @field_validator("api_keys", "predict_keys", mode="before")
    @classmethod
    def _split(cls, keys: str | list[str]) -> list[str]:
        keys = keys.split(",") if isinstance(keys, str) else keys
        return [key.strip() for key in keys if key.strip()]

    @field_validator("root_path")
    @classmethod
    def _one_slash(cls, prefix: str) -> str:
        return f"/{prefix.strip('/')}".rstrip("/")

    @model_validator(mode="after")
    def _database_has_a_place(self) -> Self:
        if "://" in self.store and not (self.store.startswith("s3://") and self.database_url):
            raise ValueError("FITSERVE_STORE is a folder, or s3://… with FITSERVE_DATABASE_URL set")
        return self

    @property
    def database(self) -> str | Path:
        return self.database_url or Path(self.store).resolve() / "fitserve.db"

    @property
    def limits(self) -> Limits:
        return Limits.model_construct(**self.model_dump(include=set(Limits.model_fields)))
