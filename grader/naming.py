"""Whether a check or a task names a file: by its path, its name, its folder or a wildcard."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache


@lru_cache(maxsize=4096)
def namer(text: str) -> Callable[[str, bool], bool]:
    """A test of a path. Inside a noisy folder (`strict`), only the whole path counts."""
    text = text.lower().replace("/workspace/", "")
    words = [word.removeprefix("./") for word in re.findall(r"[\w.*/@+-]+", text)]
    folders = tuple(word.rstrip(".") for word in words if word.rstrip(".").endswith("/"))
    wildcards = [word.rstrip(".") for word in words if re.search(r"\*.*\.\w", word) and word.count("*") < 4]

    def mentions(name: str) -> bool:
        return name in text and bool(re.search(rf"(?<![a-z0-9_.-]){re.escape(name)}(?![a-z0-9_-]|\.[a-z0-9])", text))

    def names(path: str, strict: bool) -> bool:
        path = path.lower()
        if strict:
            return mentions(path)
        name = path.rpartition("/")[2]
        stem = name.partition(".")[0]
        return (
            mentions(name)
            or (stem in ("readme", "changelog", "license") and mentions(stem))
            or path.startswith(folders)
            or any(fnmatchcase(path if "/" in wildcard else name, wildcard) for wildcard in wildcards)
        )

    return names
