"""The script ended early, at a device that is not here or at a build of its own that failed.

The schedule that it had made by then is shown and checked, which needs no device. Nothing after
that line has run.

```python
X = te.placeholder((64,), name="X")
Y = te.compute(X.shape, lambda i: X[i] + 1, name="Y")
s = te.create_schedule(Y.op)
target = "llvm"
x = tvm.nd.empty((64,), "float32", tvm.vulkan(0))
```
"""

from tvm_explorer.diagnostics.notes import noted
from tvm_explorer.inputs.script import STOPPED

RULE = noted(STOPPED)
