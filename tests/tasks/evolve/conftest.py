import pytest

from rowen.schemas.runs import Run
from rowen.tasks.evolve.context import Context
from rowen.tasks.evolve.project import Project
from tests.support.evolving import Shop


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop")


@pytest.fixture
def context(shop):
    """Of a dry run, which needs no register."""
    return Context(Run("evolve"), Project(shop.root), None, dry_run=True)
