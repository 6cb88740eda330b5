"""A stored dataset keeps the encoding that it was read in, which detection may no longer choose."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    columns = sa.column("id"), sa.column("options", sa.JSON), sa.column("description", sa.JSON)
    datasets, connection = sa.table("datasets", *columns), op.get_bind()
    for id, options, description in connection.execute(sa.select(datasets)).all():
        encoding = (description or {}).get("detected", {}).get("encoding", "utf-8")
        if not (encoding.lower().startswith(("utf", "ascii")) or options.get("encoding")):
            change = datasets.update().values(options=options | {"encoding": encoding})
            connection.execute(change.where(datasets.c.id == id))
