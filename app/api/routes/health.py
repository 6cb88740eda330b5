"""Probes for whatever supervises the server."""

from app.api.replies import Health
from app.api.routes import Router
from app.api.services import Use

router = Router(tags=["Operations"])


@router.get("/health")
async def health() -> Health:
    """The process is alive."""
    return Health(status="ok")


@router.get("/ready")
def ready(services: Use) -> Health:
    """The database answers. If not, a 503 says so."""
    services.storage.models.changes()
    return Health(status="ok")
