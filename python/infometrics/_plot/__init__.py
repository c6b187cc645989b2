"""What stands behind `infometrics.plot`."""
