"""Reads code as people paste it from forums and editors."""

import ast
import re
import textwrap
import unicodedata

from tvm_explorer.errors import ExplorerError

_CURLY = "\u2018\u2019\u201c\u201d"
_PROMPT = re.compile(r"\s*(?:>>>|\.\.\.)(?: |$)")


def unwrapped(source: str) -> str:
    """Without a byte-order mark, uniform indentation or prompts. Every line keeps its number."""
    lines = source.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    if source.lstrip("\ufeff \t\r\n").startswith(">>>"):
        # In a transcript, a line with no prompt is output.
        lines = [line[found.end() :] if (found := _PROMPT.match(line)) else "" for line in lines]
    return textwrap.dedent("\n".join(lines))


def parse(source: str, filename: str) -> ast.Module:
    try:
        return ast.parse(source, filename)
    except SyntaxError as error:
        if not (quote := next((q for q in _CURLY if q in error.msg), None)):
            raise
        raise ExplorerError(
            f"Line {error.lineno} has a curly quote, {quote} ({unicodedata.name(quote).lower()});"
            " Python needs straight quotes, ' or \"."
        ) from None
