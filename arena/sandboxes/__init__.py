"""Where runs happen. Each sandbox is one file, and `open_sandbox` chooses among them."""

from arena.sandboxes.box import Sandbox
from ledger.errors import BadInput
from ledger.models.replies import Setback
from ledger.plan import Arena

NEEDS = "bash, and GNU tar, find and coreutils"
_PROBE = "tar --sparse --sort=name -cf /dev/null -T /dev/null && find / -maxdepth 0 -printf '' && head -c 0 /dev/null"


def open_sandbox(arena: Arena, owner: str) -> Sandbox:
    """A sandbox that has been seen to work, or one clear message. Never anything unconfined."""
    if arena.sandbox == "scratch":
        raise BadInput("This is the demo's scripted study, which can't be run with a real model.")
    from arena.sandboxes.docker import Docker

    sandbox = Docker(arena, owner)
    try:
        with sandbox.box() as box:
            probe = box.run(_PROBE, 60, 500)
        problem = None if probe.status == 0 else probe.text
    except Setback as setback:
        problem = str(setback)
    if problem is not None:
        sandbox.close()
        raise BadInput(f"The arena ({arena.image}) does not work: {problem.strip()}\nAn image needs {NEEDS}.")
    return sandbox
