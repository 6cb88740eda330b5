"""Jobs of several datasets, aliases' moves, and served models' counts, answers and outcomes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_LONG_NUMBER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(**types: sa.types.TypeEngine) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def upgrade() -> None:
    op.add_column("jobs", sa.Column("base", sa.JSON))
    op.create_table(
        "job_parts",
        sa.Column("job_id", sa.String, primary_key=True),
        sa.Column("place", sa.Integer, primary_key=True),
        *_required(dataset_id=sa.String()),
    )
    op.create_index("ix_job_parts_dataset_id", "job_parts", ["dataset_id"])
    op.execute(
        "INSERT INTO job_parts (job_id, place, dataset_id) SELECT id, 0, dataset_id FROM jobs"
    )
    op.create_index("ix_models_job_id", "models", ["job_id"])
    op.create_table(
        "alias_moves",
        sa.Column("number", sa.Integer, primary_key=True),
        *_required(name=sa.String(), alias=sa.String()),
        sa.Column("version", sa.Integer),
        sa.Column("previous", sa.Integer),
        *_required(forced=sa.Boolean(), created_at=sa.Double()),
    )
    op.create_index("ix_alias_moves_name", "alias_moves", ["name", "alias"])
    op.create_table(
        "counts",
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("hour", sa.Integer, primary_key=True),
        *_required(slots=sa.LargeBinary()),
    )
    op.create_table(
        "answers",
        sa.Column("number", _LONG_NUMBER, primary_key=True),
        *_required(model=sa.String(), id=sa.String(), at=sa.Double(), scores=sa.String()),
    )
    op.create_index("ix_answers_model", "answers", ["model", "id"])
    op.create_table(
        "outcomes",
        sa.Column("number", _LONG_NUMBER, primary_key=True),
        *_required(name=sa.String(), id=sa.String(), outcome=sa.String(), at=sa.Double()),
        sa.UniqueConstraint("name", "id", name="uq_outcomes_name"),
    )
    op.create_table("forgotten", sa.Column("model", sa.String, primary_key=True))
