"""The numerical work. Imported on first use, so that the API process loads no SciPy."""
