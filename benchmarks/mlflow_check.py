"""Shows that MLflow's own scoring client gets the answers of /predict."""

from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import ask_peer
from tests.support.server import Server
from tests.support.tables import classes_frame


def main():
    table = classes_frame()
    columns = table.drop(columns="y").to_dict("list")
    # The client can't send a key.
    with TemporaryDirectory() as folder, Server(folder, "--no-auth") as server:
        ref = server.train(table)["model"]
        expected = server.predict(ref, table.to_dict("records"))
        answers = ask_peer("mlflow", "mlflow_client.py", (server.port, ref, columns))
    for layout, answer in answers.items():
        assert answer["predictions"] == expected["predictions"], layout
        np.testing.assert_allclose(answer["probabilities"], expected["probabilities"], atol=1e-14)
    print(f"ping works, and {len(table)} rows agree as: {', '.join(answers)}")


if __name__ == "__main__":
    main()
