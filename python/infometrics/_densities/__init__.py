"""What stands behind `infometrics.densities`."""
