"""A FastAPI route around a scikit-learn pipeline, as one would first write it."""

import os

import joblib
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

pipeline, names = joblib.load(os.environ["PIPELINE"])
app = FastAPI()


class Request(BaseModel):
    rows: list[dict[str, float]]


@app.post("/predict")
async def predict(request: Request):
    matrix = np.array([[row[name] for name in names] for row in request.rows])
    probabilities = pipeline.predict_proba(matrix)
    return {
        "predictions": probabilities.argmax(axis=1).tolist(),
        "probabilities": probabilities.tolist(),
    }
