"""From what the core knows of a figure's spread to its interval. docs/intervals.md has the methods."""
