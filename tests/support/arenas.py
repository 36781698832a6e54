"""The `[arena]` settings for a test that runs on each real sandbox."""

import shutil

from tests.conftest import missing


def need_bubblewrap():
    return {"sandbox": "bubblewrap"} if shutil.which("bwrap") else missing("bubblewrap")


def arena_settings(request):
    if request.param == "bubblewrap":
        return need_bubblewrap()
    return {"sandbox": "docker", "image": request.getfixturevalue("image")}
