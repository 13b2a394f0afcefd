"""Schedule TVM GPU kernels by clicking."""
