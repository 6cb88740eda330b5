"""Writes the example tables beside this file, from scikit-learn's bundled data."""

from pathlib import Path

from sklearn import datasets

HERE = Path(__file__).parent
STEPS = [-50, -40, -30, -20, -10, -5, 0, 5, 10, 20, 30, 40, 50]
TEXTBOOK = {
    "study_hours.csv": (range(1, 10), [11, 22, 33, 44, 53, 66, 77, 87, 95]),
    "step.csv": (STEPS, [int(x >= 10) for x in STEPS]),
}


def write(name, bunch, target):
    table = bunch.data.rename(columns=lambda c: c.removesuffix(" (cm)").replace(" ", "_"))
    table[target] = bunch.target_names[bunch.target]
    table.to_csv(HERE / name, index=False)


if __name__ == "__main__":
    write("breast_cancer.csv", datasets.load_breast_cancer(as_frame=True), "diagnosis")
    write("iris.csv", datasets.load_iris(as_frame=True), "species")
    diabetes = datasets.load_diabetes(as_frame=True, scaled=False).frame
    diabetes.rename(columns={"target": "progression"}).to_csv(HERE / "diabetes.csv", index=False)
    for name, (x, y) in TEXTBOOK.items():
        (HERE / name).write_text("x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True)))
