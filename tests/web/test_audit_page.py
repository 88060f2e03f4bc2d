"""The audit's page."""

from tests.support.auditing import AFTER, add_sessions, commit

RULES = """\
- Never push to `main`.
- Use pnpm for packages.
- Check with `npm run lint`.
- Read `docs/style.md` <img src=x onerror=alert(1)> first.
- Keep functions short.
"""


def test_the_project_leads_to_its_remarks_and_they_to_the_session(home, tmp_path, page, accessible):
    shop, lint = tmp_path / "shop", ("npm run lint", 'npm error Missing script: "lint"')
    commit(shop, {"CLAUDE.md": RULES, "docs/style.md": "Style"})
    commit(shop, {"docs/style.md": None}, AFTER, "Drop the style guide")
    add_sessions(
        home, shop, ["I told you, never push to main.", lint], ["Use npm, not pnpm.", lint]
    )
    page.goto(f"/project?name={shop}")
    page.get_by_role("link", name="Audit the rules files").click()
    page.wait_for_selector(".audited")
    tags = page.locator(".audited .tag").all_inner_texts()
    assert tags == ["Restated", "Contradicted", "Failing command", "Dead path"]
    assert page.locator("main img").count() == 0
    page.set_viewport_size({"width": 375, "height": 700})
    accessible(page)
    page.get_by_role("link", name="I told you").click()
    page.wait_for_url("**/sessions/a*")
    assert page.goto("/audit?project=nowhere").status == 404
