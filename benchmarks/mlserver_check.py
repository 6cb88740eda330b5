"""Shows that a body from MLServer's pandas codec gets the answers of /predict."""

from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import ask_peer
from benchmarks.servers import HEADERS
from tests.support.server import Server
from tests.support.tables import churn_frame


def main():
    table = churn_frame()
    table.loc[::9, "spend"] = np.nan
    with TemporaryDirectory() as folder, Server(folder) as server:
        ref = server.train(table, "churn")["model"]
        expected = server.predict(ref, table.replace(np.nan, None).to_dict("records"))
        question = f"{server.url}/v2/models/{ref}/infer", HEADERS, table.to_dict("list")
        labels, chances = ask_peer("mlserver", "mlserver_codecs.py", question)
    assert labels == expected["predictions"]
    np.testing.assert_allclose(chances, expected["probabilities"], atol=1e-14)
    print(f"{len(labels)} rows agree")


if __name__ == "__main__":
    main()
