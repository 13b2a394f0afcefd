"""TVM's passes, the map from printed text to loops, and the launch plan."""
