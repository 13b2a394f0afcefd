"""Turns what users bring into a function and steps."""
