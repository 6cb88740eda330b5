"""Trains in Keras on JAX. Reads a pickled case, and writes back the weights, history and time."""

import os
import pickle
import sys
import time
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"
import keras

LOSSES = {
    "identity": ("linear", "mse"),
    "sigmoid": ("sigmoid", "binary_crossentropy"),
    "softmax": ("softmax", "sparse_categorical_crossentropy"),
}


def fit(x, y, held_out, sizes, link, given, weights=None, row_weights=None):
    output, loss = LOSSES[link]
    activations = [given.get("activation", "relu")] * (len(sizes) - 1) + [output]
    penalty = keras.regularizers.L2(given["l2"]) if given.get("l2") else None
    layers = [
        keras.layers.Dense(units, activation, kernel_regularizer=penalty)
        for units, activation in zip(sizes, activations, strict=True)
    ]
    model = keras.Sequential([keras.Input([x.shape[1]]), *layers])
    if weights:
        model.set_weights(weights)
    config = {"momentum": given["momentum"]} if "momentum" in given else {}
    optimizer = keras.optimizers.get({"class_name": given["solver"], "config": config})
    model.compile(optimizer, loss, metrics=[] if link == "identity" else ["accuracy"])
    start = time.perf_counter()
    history = model.fit(
        x,
        y,
        given["batch_size"],
        given["epochs"],
        verbose=0,
        validation_data=held_out,
        sample_weight=row_weights,
    ).history
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "history": history, "weights": model.get_weights()}


file = Path(sys.argv[1])
file.write_bytes(pickle.dumps([fit(**case) for case in pickle.loads(file.read_bytes())]))
