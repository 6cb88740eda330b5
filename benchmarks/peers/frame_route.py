"""A FastAPI route around a scikit-learn pipeline that takes a frame of numbers and words."""

import os

import joblib
import numpy as np
import pandas as pd
from fastapi import FastAPI
from pydantic import BaseModel

pipeline, names = joblib.load(os.environ["PIPELINE"])
app = FastAPI()


class Request(BaseModel):
    rows: list[dict[str, float | str | None]]


@app.post("/predict")
async def predict(request: Request):
    frame = pd.DataFrame(request.rows, columns=names).fillna(np.nan)
    if not hasattr(pipeline, "predict_proba"):
        return {"predictions": pipeline.predict(frame).tolist()}
    probabilities = pipeline.predict_proba(frame)
    return {
        "predictions": probabilities.argmax(axis=1).tolist(),
        "probabilities": probabilities.tolist(),
    }
