"""The same route around ONNX Runtime."""

import os

import joblib
import numpy as np
import onnxruntime
from fastapi import FastAPI
from pydantic import BaseModel
from skl2onnx import to_onnx

pipeline, names = joblib.load(os.environ["PIPELINE"])
graph = to_onnx(pipeline, np.zeros((1, len(names)), np.float32), options={"zipmap": False})
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
app = FastAPI()


class Request(BaseModel):
    rows: list[dict[str, float]]


@app.post("/predict")
async def predict(request: Request):
    matrix = np.array([[row[name] for name in names] for row in request.rows], np.float32)
    labels, probabilities = session.run(None, {"X": matrix})
    return {"predictions": labels.tolist(), "probabilities": probabilities.tolist()}
