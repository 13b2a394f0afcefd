"""Follows single elements back through the kernels, to turn a doubt into a witness."""
