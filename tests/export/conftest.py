import shutil

import pytest

from arena.publishing.publish import export
from tests.support.lab import BAD_POLICY, NAME, Lab


@pytest.fixture(scope="session")
def corrected(tmp_path_factory):
    """The export of a study that one correction moved. Copy it to change it."""
    lab = Lab(tmp_path_factory.mktemp("corrected"))
    lab.run(grader=BAD_POLICY)
    lab.defect()
    lab.correct()
    export(lab.store, NAME, lab.folder / "site")
    lab.close()
    return lab.folder / "site"


@pytest.fixture
def site(corrected, tmp_path):
    return shutil.copytree(corrected, tmp_path / "copy")
