"""From what the core knows of a figure's spread to its interval. See docs/methods/intervals.md."""
