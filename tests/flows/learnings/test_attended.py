from tests.support.learnings import candidate, convention, day, slugs, verifier
from tests.support.skills import files_in, terminal, write


def test_without_a_terminal_it_points_to_unattended(rowen, model, store, skill):
    write(store.candidates.path, candidate("diff", "safe Show the diff."))
    before = files_in(store.path)
    result = rowen("learnings", "--skill", skill, "--model", model.spec)
    assert (result.code, model.requests, files_in(store.path)) == (1, [], before)
    assert "--unattended" in result.err


def test_the_backlog_is_verified_oldest_first_and_the_rest_is_counted(attended, store):
    backlog = (
        candidate(f"month-{n}", f"wrong Claim {n}.", f"2026-0{n}-01", deferred="2026-09-01")
        for n in (4, 1, 3, 2)
    )
    write(store.candidates.path, "".join(backlog))
    report, _ = attended(backlog=2)
    assert (slugs(store.archive), report.not_reached) == (["month-1", "month-2"], 2)


def test_judgement_calls_come_as_one_small_batch(attended, store):
    write(store.candidates.path, "".join(candidate(f"c{n}", f"taste Idea {n}.") for n in range(9)))
    report, saw = attended(*"l" * 7)
    assert saw.index("Idea 6") < saw.index("1. c0?")
    assert ("Idea 7" in saw, report.not_reached) == (False, 2)
    assert [entry["deferred"] for entry in store.candidates.entries()] == [day()] * 9


def test_a_person_is_held_to_the_form_of_a_convention(attended, store):
    write(store.candidates.path, candidate("short", "taste Keep plans short."))
    wording = ("Be brief at a-draft-plan.", "Draft brief plans.", "")
    _, saw = attended("a", *wording, "0", "structural", "n", "30", "")
    [adopted] = store.conventions.entries()
    assert (adopted["preference"], adopted["ttl"]) == ("Draft brief plans.", day(30))
    assert "step ids change" in saw


def test_a_person_removes_and_renews_conventions(attended, store, query):
    untouched = convention("c", day(1))
    write(store.conventions.path, convention("a", day(1)) + convention("b", day(1)) + untouched)
    attended("9", "1, 2", "x", "r", "", "")
    assert store.conventions.path.read_text() == convention("b", day(90)) + untouched
    decided = query("SELECT slug, disposition, decided_by FROM learning_decisions ORDER BY slug")
    assert decided == [("a", "removed", "person"), ("b", "renewed", "person")]


def test_the_dialogue_in_a_real_terminal(model, store, skill):
    names = ("short", "long", "other")
    write(store.candidates.path, "".join(candidate(n, f"taste Write {n} plans.") for n in names))
    model.script = verifier()

    with terminal("learnings", "--skill", skill, "--model", model.spec) as session:
        session.press("1. short?", "A")
        session.type("Preference [Write short plans.]", "")
        session.type("Rationale", "短的计划更易读。")
        session.type("TTL in days", "structural")
        session.press("nothing will re-check it", "y\r")
        session.press("2. long?", "d")
        session.type("Why", "")
        session.type("Why", "Never for any plan.")
        session.press("3. other?", "l")
        session.type("remove or renew", "")
        code, summary = session.finish()

    assert code == 0
    assert "1 deferred, 1 adopted-X, 1 discarded" in summary
    [adopted] = store.conventions.entries()
    assert (adopted["rationale"], adopted["ttl"]) == ("短的计划更易读。", "structural")
    assert store.archive.entries()[1]["reason"].endswith("Never for any plan.")
    assert slugs(store.candidates) == ["other"]
