import json

import pytest

from rowen.findings import decisions
from rowen.findings.intake import RuleRefused, take_in, taken_from, taking_in
from rowen.home import Home
from rowen.privacy.leaks import LeakCheck
from rowen.register.guards import load_guards
from rowen.register.queries import list_findings
from rowen.register.store import Register

GUARD = '[[guard]]\nid = "no-npm"\ncall = "run ^npm"\nsay = "Use pnpm."\n'
LEAKS = LeakCheck(["zanzibar"])


def test_rules_enter_once_and_a_persons_word_stands(tmp_path):
    register = Register(Home(tmp_path))

    def take(db, rule, key, promoted, **more):
        source = "evolve" if promoted else "lessons"
        return take_in(
            db, "/srv/shop", rule, source=source, key=key, promoted=promoted, leaks=LEAKS, **more
        )

    with taking_in(register) as db:
        told = take(db, "Quote every path.", "a", True)
        draft = take(db, "Use pnpm.", "b", False, guard=GUARD)
        unwanted = take(db, "Sign each tag.", "c", True)
        assert take(db, "Quote each path in scripts.", "a", True) == told
        with pytest.raises(RuleRefused):
            take(db, "Deploy to zanzibar.", "d", True)
    decisions.misfile(register, unwanted, "not ours")
    with taking_in(register) as db:
        assert take(db, "sign each tag", "e", True) == unwanted
        assert taken_from(db, "lessons") == {draft}
        assert [(one.finding_id, one.enabled) for one in load_guards(db)] == [(draft, False)]
        assert [one.id for one in list_findings(db, None, None) if one.suggestion_rank] == [draft]
    advice = json.loads(register.home.advice.read_text())["/srv/shop"]
    assert list(advice) == [told]
    assert "each path in scripts" in advice[told]
