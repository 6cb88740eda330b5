"""The saved format, what a value means, and the forward pass. It needs no scikit-learn."""
