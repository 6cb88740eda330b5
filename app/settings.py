"""Every setting, read from `FITSERVE_*` environment variables."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MB = 2**20
Keys = Annotated[list[str], NoDecode, Field(repr=False)]


class Limits(BaseSettings):
    """The bounds on a table and a fit. They travel with the work to wherever it runs."""

    model_config = SettingsConfigDict(env_prefix="FITSERVE_", env_ignore_empty=True)

    max_columns: PositiveInt = 10_000
    max_cell_kb: PositiveInt = 1024
    max_unpacked_mb: PositiveFloat = 4096
    max_matrix_mb: PositiveFloat = 8192


class Settings(Limits):
    store: str = "./models_store"
    database_url: str | None = Field(None, repr=False)
    api_keys: Keys = []
    no_auth: bool = False
    max_upload_mb: PositiveFloat = 2048
    max_body_mb: PositiveFloat = 64
    cache_mb: PositiveFloat = 512
    job_workers: PositiveInt = 2
    job_timeout_seconds: PositiveFloat = 3600
    lease_seconds: PositiveFloat = 15

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split(cls, keys: str | list[str]) -> list[str]:
        keys = keys.split(",") if isinstance(keys, str) else keys
        return [key.strip() for key in keys if key.strip()]

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{Path(self.store).resolve() / 'fitserve.db'}"

    @property
    def limits(self) -> Limits:
        return Limits.model_construct(**self.model_dump(include=set(Limits.model_fields)))
