"""Every model type on Telco, and the default on Ames: trained, and then asked for one row."""

from benchmarks.rows import beside_a_plain_route
from benchmarks.servers import fitserve
from benchmarks.tables import ames, telco

TYPES = "auto", "trees", "additive", "logistic", "softmax", "svm", "mlp"


def run():
    cases = [(telco(), each) for each in TYPES] + [(ames(), "auto")]
    with fitserve(core=None) as ours:
        for table, model_type in cases:
            yield table.training(ours, model_type, rounds=1)
        ours.process.cpu_affinity([0])
        for table, model_type in cases:
            yield beside_a_plain_route(ours, table, model_type, 1, rounds=1)
