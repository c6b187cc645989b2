"""The `infometrics` command."""
