"""fitserve's command, with a recorder that drops every prediction."""

from app.serving.recorder import Recorder
from fitserve.cli.main import app

if __name__ == "__main__":
    Recorder.add = lambda self, predicted: None
    app()
