"""What must hold of the kernels whatever they compute: bounds, barriers, no races."""
