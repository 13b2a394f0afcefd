"""A call in a classic script does nothing.

Classic TVM ignored, without a word, what was said about an axis that a later split or fuse
replaced, and about the loops of an inlined stage. Make the call on one of the final loops.

```python
X = te.placeholder((64,), name="X")
Y = te.compute(X.shape, lambda i: X[i] + 1, name="Y")
s = te.create_schedule(Y.op)
s[Y].vectorize(Y.op.axis[0])
s[Y].split(Y.op.axis[0], factor=4)
target = "llvm"
```
"""

from tvm_explorer.diagnostics.notes import noted
from tvm_explorer.inputs.script import NO_EFFECT

RULE = noted(NO_EFFECT)
