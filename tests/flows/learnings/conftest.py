import shutil

import pytest

from rowen.flows.learnings import learnings
from rowen.tasks.learnings.store import Store
from tests.support.learnings import SKILL, verifier
from tests.support.skills import PersonBetweenTasks, write


@pytest.fixture
def store():
    """The default store, in the scratch HOME."""
    return Store()


@pytest.fixture
def skill(user_home):
    return write(user_home / "ship" / "SKILL.md", SKILL).parent


@pytest.fixture
def marketplace(shared, user_home):
    """A copy of a real plugin marketplace, in a folder with another name."""
    original = shared / "corpus" / "knowledge" / "softwareone-platform+issue-to-pr"
    return shutil.copytree(original, user_home / "my fork", copy_function=shutil.copyfile)


@pytest.fixture
def real_skill(marketplace):
    return marketplace / "plugins" / "issue-to-pr-pipeline" / "skills" / "resolve-issue"


@pytest.fixture
def unattended(rowen, model, skill):
    model.script = verifier()

    def run(*arguments):
        return rowen(
            "learnings", "--unattended", "--skill", skill, "--model", model.spec, *arguments
        )

    return run


@pytest.fixture
def attended(model, skill):
    """Run the flow with a person who gives these answers. Returns the report and what was shown."""
    model.script = verifier()

    def run(*answers, **options):
        person = PersonBetweenTasks(*answers)
        report = learnings(**{"skill": skill, "model": model.spec, "person": person, **options})
        assert person.answers == []
        return report, person.saw

    return run
