"""The parts of `infometrics.compat`."""
