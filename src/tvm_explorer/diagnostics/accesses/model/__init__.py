"""A function as plain records of its accesses, and the reader that makes them from TIR."""
