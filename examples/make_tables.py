"""Writes the example tables beside this file, from scikit-learn's bundled data."""

from pathlib import Path

from sklearn import datasets

HERE = Path(__file__).parent


def write(name, bunch, target):
    table = bunch.data.rename(columns=lambda c: c.removesuffix(" (cm)").replace(" ", "_"))
    table[target] = bunch.target_names[bunch.target]
    table.to_csv(HERE / name, index=False)


if __name__ == "__main__":
    write("breast_cancer.csv", datasets.load_breast_cancer(as_frame=True), "diagnosis")
