"""Running totals, and their reports."""
