"""fitserve's command, with a recorder that drops every prediction."""

from app.cli.main import app
from app.serving.recorder import Recorder

if __name__ == "__main__":
    Recorder.add = lambda self, predicted: None
    app()
