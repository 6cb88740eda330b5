"""The SQL tables. Times are seconds since 1970 on the database's clock."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    UniqueConstraint,
)

metadata = MetaData(
    naming_convention={"ix": "ix_%(column_0_label)s", "uq": "uq_%(table_name)s_%(column_0_name)s"}
)
_LONG_NUMBER = BigInteger().with_variant(Integer, "sqlite")

datasets = Table(
    "datasets",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("filename", String, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("options", JSON, nullable=False),
    # Made by /train, so it goes when nothing needs it any more.
    Column("temporary", Boolean, nullable=False),
    Column("rows", BigInteger),
    Column("description", JSON),
    Column("created_at", Double, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("status", String, nullable=False, index=True),
    Column("name", String, nullable=False),
    Column("spec", JSON, nullable=False),
    # The last of its parts.
    Column("dataset_id", String, nullable=False, index=True),
    Column("idempotency_key", String, unique=True),
    Column("fingerprint", String),
    Column("stage", String),
    Column("progress", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    # Names the current attempt and its files. Only its holder can change a running job.
    Column("token", String),
    Column("lease_until", Double),
    Column("result", JSON),
    Column("error", JSON),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    # The version that it trains again, if any.
    Column("base", JSON),
)

job_parts = Table(
    "job_parts",
    metadata,
    Column("job_id", String, primary_key=True),
    Column("place", Integer, primary_key=True),
    Column("dataset_id", String, nullable=False, index=True),
)

models = Table(
    "models",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("name", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("job_id", String, index=True),
    Column("dataset_id", String, index=True),
    Column("token", String, nullable=False, unique=True),
    Column("model_sha256", String, nullable=False),
    Column("report_sha256", String, nullable=False),
    Column("card", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    UniqueConstraint("name", "version"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("name", String, primary_key=True),
    Column("alias", String, primary_key=True),
    Column("version", Integer, nullable=False),
)

alias_moves = Table(
    "alias_moves",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("name", String, nullable=False),
    Column("alias", String, nullable=False),
    Column("version", Integer),
    Column("previous", Integer),
    Column("forced", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Index("ix_alias_moves_name", "name", "alias"),
)

# In these, `model` is a version's ref, and times are on the API processes' clocks.
counts = Table(
    "counts",
    metadata,
    Column("model", String, primary_key=True),
    Column("hour", Integer, primary_key=True),
    Column("slots", LargeBinary, nullable=False),
)

answers = Table(
    "answers",
    metadata,
    Column("number", _LONG_NUMBER, primary_key=True),
    Column("model", String, nullable=False),
    Column("id", String, nullable=False),
    Column("at", Double, nullable=False),
    Column("scores", String, nullable=False),
    Index("ix_answers_model", "model", "id"),
)

outcomes = Table(
    "outcomes",
    metadata,
    Column("number", _LONG_NUMBER, primary_key=True),
    Column("name", String, nullable=False),
    Column("id", String, nullable=False),
    Column("outcome", String, nullable=False),
    Column("at", Double, nullable=False),
    UniqueConstraint("name", "id"),
)

# Deleted versions whose answers are still to go, being too many for one transaction.
forgotten = Table("forgotten", metadata, Column("model", String, primary_key=True))

# Counters that outlive the rows they number: each name's last version, and the catalogue's changes.
counters = Table(
    "counters",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)
