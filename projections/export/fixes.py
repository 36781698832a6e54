"""What a correction changed in the instrument, setting by setting."""

from collections.abc import Iterator

import msgspec

from ledger.standing import Correction, State


def altered(state: State, correction: Correction) -> list[tuple[str, str, str]]:
    """Each setting's name, its value before and its value after."""
    scoring = state.scoring_of(correction)
    earlier = max((state.scorings[name] for name in scoring.parent.scorings.values()), key=lambda s: s.started.seq)
    old, new = (dict(_flat(msgspec.to_builtins(side.instrument))) for side in (earlier, scoring))
    return [
        (name, old.get(name, "none"), new.get(name, "none")) for name in old | new if old.get(name) != new.get(name)
    ]


def _flat(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(inner, f"{name}.{key}" if name else key)
    else:
        yield name, value if isinstance(value, str) else msgspec.json.encode(value).decode()
