"""The private parts of `infometrics.sklearn`."""
