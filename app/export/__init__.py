"""A model as one formula, which is then written as ONNX or as SQL."""
