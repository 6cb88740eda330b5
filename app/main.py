"""The ASGI application, for `uvicorn app.main:app`."""

from app.api.application import create_app
from app.monitoring import log_as_json
from app.settings import Settings

log_as_json()
app = create_app(Settings())
