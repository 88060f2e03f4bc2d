"""Ordering trace entries, and counting overlaps."""

import pytest

from rowen.tasks.evolve.sources import Sources
from rowen.tasks.evolve.triage import count_overlaps, entry_priority, expire_entries, triage_entries
from tests.support.evolving import entry, rule
from tests.support.skills import SAVED_AS


def triage(context):
    return triage_entries.fn(context, expire_entries.fn(context), Sources())


@pytest.mark.parametrize("saved", [str.encode, *SAVED_AS.values()], ids=["clean", *SAVED_AS])
def test_entries_of_every_schema_are_ordered_by_priority_then_age(shop, context, saved):
    shop.traced(
        entry(schema=1, days=3, fields="correction: auto:major\n"),
        entry(schema=2, fields="correction: _\n"),
        entry("context", "project", schema=3),
        entry("proven", "reference", "true"),
        entry("older", days=5),
        entry("newer", days=2),
        entry("in-pipeline", validated="pending-pipeline"),
        entry("refused", "project", "false"),
    )
    shop.trace.write_bytes(saved(shop.trace.read_text()))
    entries = triage(context).entries
    assert [(entry_priority(one), *(each.slug for each in one.snapshots)) for one in entries] == [
        ("P0", "refused"),
        ("P1", "newer"),
        ("P1", "older"),
        ("P2", "proven"),
        ("P3", "context"),
        ("P4",),
    ]


def test_the_three_counts_skip_retired_and_unanchored_rules(shop, context):
    retired = rule(3, "Pool").replace("### ", "### [RETIRED] ")
    shop.skill("storage", rule(1, "Pool, close"), rule(2, "class:db/x:POOL"), retired, rule(4, ""))
    shop.skill("web", rule(1, "close, Pool"), rule(2, ""))
    pairs = count_overlaps(context.project)
    assert len(pairs.within_skill) == 1
    assert len(pairs.identical_across_skills) == 1
    assert len(pairs.cross_skill) == 2


def test_a_snapshot_of_another_type_is_noted_as_mis_scoped(shop, context):
    shop.traced(entry("fine"), entry("about-me", "user"))
    assert any("mis-scoped" in note and "about-me" in note for note in triage(context).report.notes)


@pytest.mark.parametrize("left_out", [" status:pending", "<!-- /MEMORY -->\n"])
def test_a_typed_entry_is_read_as_meant(shop, context, left_out):
    shop.traced(entry("close-pool").replace(left_out, ""))
    [read] = triage(context).entries
    assert read.snapshots[0].text.endswith("Call Pool.close at shutdown.")


def test_what_cannot_be_read_is_named(shop, context):
    stray = "<!-- MEMORY slug:lost type:feedback -->\nText\n<!-- /MEMORY -->\n"
    shop.traced(entry("typo").replace("pending", "pendng"), stray)
    shop.skill("storage", "### Close the pool\n\nAnchors: [Pool]\n")
    notes = " ".join(triage(context).report.notes)
    assert all(part in notes for part in ("status: pendng", "1 snapshot outside", "on line 5"))
