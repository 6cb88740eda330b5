"""fitserve turns a table into a served model."""
