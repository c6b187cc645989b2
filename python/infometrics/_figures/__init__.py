"""Figures by name, and tests of them."""
