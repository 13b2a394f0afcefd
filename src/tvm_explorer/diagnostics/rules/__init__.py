"""One file a rule. Its docstring is its page in docs/rules/, and its example is a test."""

import importlib
import pkgutil

from tvm_explorer.diagnostics.rule import Rule

MODULES = [
    importlib.import_module(f"{__name__}.{module.name}")
    for module in pkgutil.iter_modules(__path__)
]
RULES: list[Rule] = [module.RULE for module in MODULES]
