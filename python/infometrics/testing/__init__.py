"""Tools that tell whether an implementation of a metric is right."""
