"""A classic script uses something that modern TVM does not have.

Where the values stay the same without it, as with `prefetch` or `tensorize`, it is left out and the
script goes on. Otherwise, as with `te.scan`, AutoTVM or Relay, the script stops at that line. The
message names the modern way.

```python
X = te.placeholder((64, 64), name="X")
Y = te.compute(X.shape, lambda i, j: X[i, j] + 1, name="Y")
s = te.create_schedule(Y.op)
s[Y].prefetch(X, Y.op.axis[0], 1)
target = "llvm"
```
"""

from tvm_explorer.diagnostics.notes import noted
from tvm_explorer.inputs.script import NO_EQUIVALENT

RULE = noted(NO_EQUIVALENT)
