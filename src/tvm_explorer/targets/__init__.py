"""What a device allows: limits, types and keywords, as data. Importing this imports no TVM."""

from tvm_explorer.targets.catalog import CATALOG, CatalogEntry
from tvm_explorer.targets.limits import Limits
from tvm_explorer.targets.spelling import target_text
from tvm_explorer.targets.target import Target, parse_target

__all__ = ["CATALOG", "CatalogEntry", "Limits", "Target", "parse_target", "target_text"]
