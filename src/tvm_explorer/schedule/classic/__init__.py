"""A classic TE schedule as plain values, and its translation into steps."""
