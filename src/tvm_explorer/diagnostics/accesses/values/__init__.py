"""Proves that the lowered function computes what the original does, for all elements at once."""
