"""Steps as plain values, stable names for loops, history and Python export."""
