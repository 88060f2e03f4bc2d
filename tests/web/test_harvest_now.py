"""Harvest now, with real child processes."""

from tests.support.harvesting import script
from tests.support.transcripts import Transcript

WAIT_MS = 180_000


def test_the_price_comes_first_and_then_the_harvest(
    page, client, accessible, model, configure, query, user_home
):
    Transcript(user_home / ".claude").prompt("From now on, always use pnpm.").reply("I will.")
    model.script = script()
    prices = f"[models.prices]\n'{model.spec}' = {{ input = 100, output = 100 }}"
    configure(f"[models]\nfast = '{model.spec}'\n{prices}")
    page.goto("/harvest")
    page.get_by_role("button", name="See the price").click()
    assert page.get_by_role("progressbar").is_visible()
    assert "running already" in client.post("/harvest/start").text
    accessible(page)
    assert "Estimated price: $" in page.locator("#price").inner_text(timeout=WAIT_MS)
    assert (model.requests, query("FROM sessions")) == ([], [])

    agreed = {"priced": page.locator("[name=priced]").input_value()}
    assert "out of date" in client.post("/harvest/start", data={"priced": "other"}).text
    configure(f"[models]\nfast = 'openai-compatible:dearer'\n{prices}")
    assert "out of date" in client.post("/harvest/start", data=agreed).text
    configure(f"[models]\nfast = '{model.spec}'\n{prices}")

    page.get_by_role("button", name="Harvest with the model").click()
    page.get_by_role("progressbar").wait_for()
    rules = []
    while client.get("/harvest/progress").status_code == 200 and len(rules) < 4:
        rules.append(f"Keep port {8000 + len(rules)} free.")
        added = client.post("/rules", data={"project": f"/srv/{len(rules)}", "text": rules[-1]})
        assert "Added: " in added.text
        page.wait_for_timeout(2_000)
    result = page.locator("#result").inner_text(timeout=WAIT_MS)
    [(calls, cost)] = query("SELECT count(*), sum(cost_usd) FROM model_calls")
    assert calls == len(model.requests) > 0
    decided = "SELECT how_to_apply FROM findings WHERE tier = 'human-reviewed' ORDER BY 1"
    assert rules and [rule for (rule,) in query(decided)] == rules
    assert "Read 1 session" in result and f"${cost:.2f}" in result
    assert f"${cost:.2f}" in page.locator("#spend").inner_text()
    assert "out of date" in client.post("/harvest/start", data=agreed).text
    page.goto("/project?name=/srv/shop")
    assert "pnpm" in page.locator(".briefing").inner_text()


def test_a_harvest_that_fails_says_why_and_one_can_be_stopped(page, user_home):
    page.goto("/harvest")
    page.get_by_label("Folder of transcripts").fill("~/nowhere")
    page.get_by_role("button", name="Harvest now").click()
    result = page.locator("#result").inner_text(timeout=WAIT_MS)
    assert f"{user_home}/nowhere does not exist" in result

    Transcript(user_home / "nowhere").prompt("Hello.")
    page.get_by_role("button", name="Harvest now").click()
    page.get_by_role("button", name="Stop").click()
    assert "What was finished is saved" in page.locator("#result").inner_text(timeout=WAIT_MS)
