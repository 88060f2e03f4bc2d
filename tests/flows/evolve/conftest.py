import pytest

from rowen.flows.evolve import evolve
from tests.support.evolving import Shop, distilling
from tests.support.skills import PersonBetweenTasks


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop")


@pytest.fixture
def run(shop, model):
    """Evolve with these drafts from the model and these answers from the person."""

    def evolved(drafts, *answers, **options):
        model.script = distilling(drafts)
        shop.person = PersonBetweenTasks(*answers)
        report = evolve(project=shop.root, model=model.spec, person=shop.person, **options)
        assert (shop.person.answers, shop.lock.exists()) == ([], False)
        return report

    return evolved
