"""Says what a pasted error message means, whichever version of TVM wrote it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tvm_explorer import words
from tvm_explorer.diagnostics.known_errors import ADVICE, KNOWN, Known
from tvm_explorer.diagnostics.rules import MODULES

_RULES = {module.RULE.name: module for module in MODULES}
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_STRAIGHTEN = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_OPEN_IT = (
    "Run the script with %%tvm_schedule or tvm-explorer check, to see the place and the fixes."
)


@dataclass(frozen=True, repr=False)
class Explanation:
    rule: str | None
    """None if no rule knows the message."""
    meaning: str
    names: tuple[str, ...] = ()
    """The variables, buffers, stages and types that the message mentions."""
    advice: str = _OPEN_IT

    def __repr__(self) -> str:
        heading = f"{self.rule}: " if self.rule else ""
        names = [f"Names: {words.listed(self.names)}."] if self.names else []
        return "\n".join([f"{heading}{self.meaning}", *names, f"What to do: {self.advice}"])


def explain(text: object) -> Explanation:
    """`text` may be an exception, or a whole traceback."""
    plain = _COLOURS.sub("", str(text)).translate(_STRAIGHTEN)
    # Forums and terminals wrap lines wherever they like.
    unwrapped = " ".join(plain.split())
    for known in (*KNOWN, *_from_phrases()):
        if found := re.search(known.pattern, unwrapped):
            names = known.names(plain) if known.names else list(filter(None, found.groups()))
            if known.applies(names):
                return _explanation(known, tuple(dict.fromkeys(names)))
    return Explanation(None, "No rule knows this message.")


def _explanation(known: Known, names: tuple[str, ...]) -> Explanation:
    meaning = known.meaning or str(_RULES[known.rule].__doc__).partition("```")[0]
    advice = known.advice or ADVICE.get(known.rule, "")
    listed = words.listed(names) if names else known.unnamed
    meaning, advice = (
        " ".join(text.replace("{names}", listed).split()) for text in (meaning, advice)
    )
    return Explanation(known.rule, meaning, names, f"{advice} {_OPEN_IT}".strip())


def _from_phrases() -> Iterator[Known]:
    """A rule's short phrases mean something only beside the schedule that failed."""
    for name, module in _RULES.items():
        for phrase in module.RULE.phrases:
            if re.search(r"[ _(]", phrase):
                yield Known(name, re.escape(phrase))
