"""Lends the old names to the real `tvm` while a script runs, and takes them all back."""

import contextlib
import functools
import importlib
import importlib.abc
import importlib.machinery
import sys
import types
from collections.abc import Iterator
from typing import Any
from unittest import mock

import tvm.contrib
import tvm.topi

from tvm_explorer.inputs.classic.retired import Retired
from tvm_explorer.inputs.classic.spellings import REPLACED, stand_in

_PACKAGES = (tvm, tvm.te, tvm.topi, tvm.target, tvm.runtime, tvm.contrib)


@contextlib.contextmanager
def old_names() -> Iterator[None]:
    __tracebackhide__ = True
    finder = _Finder()
    lookups = [(p, "__getattr__", functools.partial(_member, p.__name__)) for p in _PACKAGES]
    with contextlib.ExitStack() as stack:
        for owner, name, value in (*lookups, *REPLACED):
            stack.enter_context(mock.patch.object(owner, name, value, create=True))
        sys.meta_path.insert(0, finder)
        stack.callback(finder.forget)
        yield


def _member(package: str, name: str) -> Any:
    found = stand_in(f"{package}.{name}")
    if found is None:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return found


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self._lent: dict[str, types.ModuleType] = {}

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name.partition(".")[0] not in ("tvm", "topi", "nnvm"):
            return None
        parent = self._lent.get(name.rpartition(".")[0])
        found: Any
        if isinstance(parent, Retired):
            found = parent
        elif name.startswith("topi."):
            found = importlib.import_module(f"tvm.{name}")
        else:
            found = stand_in(name)
        if not isinstance(found, types.ModuleType):
            return None
        self._lent[name] = found
        return importlib.machinery.ModuleSpec(name, self)

    def exec_module(self, module: types.ModuleType) -> None:
        # Python would stamp a module that it is handed directly with the old name.
        sys.modules[module.__name__] = self._lent[module.__name__]

    def forget(self) -> None:
        sys.meta_path.remove(self)
        for name in reversed(self._lent):
            package, _, member = name.rpartition(".")
            if package in sys.modules and not name.startswith("topi."):
                vars(sys.modules[package]).pop(member, None)
            sys.modules.pop(name, None)
