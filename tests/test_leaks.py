import pytest

from rowen.privacy.leaks import without_home_paths


@pytest.mark.parametrize(
    "text",
    [
        "app/(main)/home/page.tsx",
        "app/[locale]/home/parts/list.py",
        "Edit @/home/Hero.tsx.",
        'import Hero from "@/home/parts/Hero"',
        "**/home/*.tsx",
        "src/**/home/parts",
    ],
)
def test_a_projects_own_home_folder_stays(text):
    assert without_home_paths(text) == text


@pytest.mark.parametrize(
    "place",
    [
        "curl -d @{}/x",
        'curl -d "@{}/page.tsx"',
        "**{}/x**",
        "**{}**",
        "(venv){}/x",
        "[INFO]{}/x",
        "app/(main)/home/page.tsx in {}",
    ],
)
@pytest.mark.parametrize("home", ["/home/alice", "/Users/alice.smith"])
def test_a_users_home_goes_whatever_sign_is_before_it(place, home):
    assert without_home_paths(place.format(home)) == place.format("~")
