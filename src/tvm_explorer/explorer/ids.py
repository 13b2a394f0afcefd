"""The ids by which the page knows loops, stages and views."""

import hashlib
import json
from functools import lru_cache

from tvm_explorer.errors import ExplorerError
from tvm_explorer.schedule.steps import Loop, Stage, Steps


@lru_cache(maxsize=8192)
def id_of(ref: Loop | Stage) -> str:
    return json.dumps([ref.stage, ref.name] if isinstance(ref, Loop) else [ref.name])


def ref_of(text: str) -> Loop | Stage:
    match json.loads(text):
        case [str(stage), str(name)]:
            return Loop(stage, name)
        case [str(name)]:
            return Stage(name)
    raise ExplorerError("That is not a loop or a stage.")


def key_of(steps: Steps, target: str) -> str:
    return hashlib.sha256("".join([target, *(s.digest for s in steps)]).encode()).hexdigest()[:24]
