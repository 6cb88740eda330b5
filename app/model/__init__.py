"""The saved format, what a value means, and the forward pass. Needs numpy and joblib only."""
