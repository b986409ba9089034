import pytest

from covote.operations.embed import write_embeddings
from covote.study.participants.members import member_links
from covote.study.setup.create import Recipe, create_study
from tests.labelling.team import CLASSES, flat


@pytest.fixture(scope="session")
def _template(tmp_path_factory, tiny):
    """Twelve pictures of each class, and four grey ones of none."""
    root = tmp_path_factory.mktemp("team")
    pictures = flat(flat(root / "photos", 12), 4, classes=["grey"])
    create_study(root / "study", Recipe(unlabelled=pictures, classes=CLASSES, team=["ann", "bob"]))
    write_embeddings(root / "study", str(tiny))
    return root / "study"


@pytest.fixture
def links(server):
    return member_links(server.participation.study, server.url)
