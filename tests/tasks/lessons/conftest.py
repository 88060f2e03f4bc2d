import pytest

from rowen.tasks.lessons.repository import Repository
from tests.support.lessons import Checkout


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "shop")


@pytest.fixture
def repo(checkout):
    return Repository(checkout.path)
