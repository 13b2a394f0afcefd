"""The `tvm-explorer` command. TVM is imported only by its workers."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tvm_explorer import words
from tvm_explorer.diagnostics.diagnostic import Diagnostic, errors_in
from tvm_explorer.errors import ExplorerError
from tvm_explorer.explorer import backend
from tvm_explorer.explorer.document import Document
from tvm_explorer.explorer.files import open_file, open_one
from tvm_explorer.workers import WorkerDied

OK, FAULTY, NOT_RUN = 0, 1, 2
Answer = tuple[int, dict[str, Any], str]
"""A file's exit status, its JSON fields and its text."""


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = list(sys.argv[1:] if argv is None else argv)
    options, rest = parser.parse_known_args(arguments)
    if options.command is None:
        from tvm_explorer.jupyter.launch import open_tutorials

        return open_tutorials(options.dir, rest)
    options = parser.parse_args(arguments)
    try:
        return int(options.run(options))
    except ExplorerError as error:
        print(f"tvm-explorer: {_sentence(error)}", file=sys.stderr)
        return NOT_RUN
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tvm-explorer",
        description="With no command, opens JupyterLab on your own copy of the tutorials, and"
        " passes it any other options, such as --no-browser or --port=8890.",
        allow_abbrev=False,
    )
    parser.add_argument("--dir", default="tvm-explorer-tutorials", help="where that copy is kept")
    commands = parser.add_subparsers(dest="command")

    def command(run: Callable[[Any], int], files: str | int) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        if files:
            sub.add_argument(
                "files", metavar="FILE", nargs=files, help="run as `python FILE` would"
            )
            sub.add_argument("--target", help="default: the file's `target`, else the best device")
            sub.add_argument("--name", help="the variable to take, if not sch, s, mod or the last")
            sub.add_argument("--function", help="which function of a module to take")
        if files == "+":
            sub.add_argument("--format", choices=("text", "json"), default="text")
        return sub

    command(check, "+")
    command(export, 1).add_argument("--fix", action="store_true", help="apply fixes first")
    command(bench, "+").add_argument(
        "--shape",
        metavar="n=512",
        type=_sizes,
        action="extend",
        default=[],
        help="a value for a symbolic size; repeat it, or separate several with commas",
    )
    command(doctor, 0)
    return parser


def _sizes(text: str) -> list[tuple[str, int]]:
    try:
        pairs = [part.split("=") for part in text.split(",")]
        return [(name.strip(), int(value)) for name, value in pairs]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not like n=512") from None


def check(options: Any) -> int:
    """Report what is wrong. Exits 1 if there is an error, 2 if a file did not run."""

    def answer(path: str) -> Answer:
        documents = open_file(path, options.name, options.target, options.function)
        diagnostics = [d for document in documents for d in document.diagnose()]
        target, errors = documents[0].target, errors_in(diagnostics)
        warnings = words.counted(len(diagnostics) - len(errors), "warning")
        summary = f"{path}: {words.counted(len(errors), 'error')}, {warnings} for {target}"
        lines = [*_described(path, diagnostics, len(documents) > 1), summary]
        fields = {"target": target, "diagnostics": [d.as_json() for d in diagnostics]}
        return FAULTY if errors else OK, fields, "\n".join(lines)

    return _for_each_file(options, answer)


def export(options: Any) -> int:
    """Print a plain TVM script that defines `sch` and `target`."""
    (path,) = options.files
    document = _one(path, options)
    if options.fix:
        document = document.mended()
    print(document.ask(backend.CHECKS, "export"), end="")
    errors = errors_in(document.diagnose()) if options.fix else document.refused_steps()
    for line in _described(path, errors, False):
        print(line, file=sys.stderr)
    return FAULTY if errors else OK


def bench(options: Any) -> int:
    """Build, check the values and time. Exits 1 for a wrong kernel, 2 if there is no device."""

    def answer(path: str) -> Answer:
        document = _one(path, options)
        measured = document.benchmark(dict(options.shape))
        fields: dict[str, Any] = {"target": document.target, "device": measured.device or None}
        fields |= {"correct": measured.correct, "note": measured.note}
        if not measured.correct or measured.median_s is None:
            return FAULTY, fields, f"{path}: wrong for {document.target}. {measured.note}"
        fields |= {"median_s": measured.median_s, "spread_s": measured.spread_s}
        time = f"{measured.median_s * 1e3:.4g} ms ± {(measured.spread_s or 0) * 1e3:.2g}"
        text = f"{path}: {time}, right values, {document.target} on {measured.device}"
        return OK, fields, f"{text}. {measured.note}" if measured.note else text

    return _for_each_file(options, answer)


def doctor(options: Any) -> int:
    """Say which targets can be built and run here, and how to enable the others."""
    for found in backend.RUNS.call("tvm_explorer.runners.devices:survey", seconds=120):
        state = f"runs on {found.device}" if found.device else f"builds only. {found.remedy}"
        print(f"{found.target:8} {state if found.can_build else f'does not build. {found.remedy}'}")
    return OK


def _one(path: str, options: Any) -> Document:
    return open_one(path, options.name, options.target, options.function)


def _for_each_file(options: Any, answer: Callable[[str], Answer]) -> int:
    worst = OK
    for path in options.files:
        try:
            status, fields, text = answer(path)
        except (ExplorerError, RuntimeError) as error:
            status, fields, text = (
                NOT_RUN,
                {"error": _sentence(error)},
                f"{path}: {_sentence(error)}",
            )
        worst = max(worst, status)
        if options.format == "json":
            print(json.dumps({"file": path, **fields}), flush=True)
        else:
            print(text, file=sys.stderr if status == NOT_RUN else sys.stdout, flush=True)
    return worst


def _sentence(error: Exception) -> str:
    return f"TVM {error}." if isinstance(error, WorkerDied) else str(error)


def _described(path: str, diagnostics: list[Diagnostic], by_function: bool) -> Iterator[str]:
    for d in diagnostics:
        place = f"{path}:{d.line}" if d.line else path
        function = f" in {d.function}" if by_function else ""
        yield f"{place}: {d.severity}[{d.rule}]{function}: {d.message}"
        yield from (f"    fix: {fix.label}" for fix in d.fixes)
        if d.advice:
            yield f"    advice: {d.advice}"
        if d.detail and d.rule == "lowering-failed":
            yield f"    TVM: {d.detail.splitlines()[0]}"
