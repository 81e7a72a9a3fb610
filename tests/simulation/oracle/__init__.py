"""The invariants. Each check yields the name of one that is broken, and a few words on how."""

from tests.simulation.oracle import answers, calls, conduct, sameness


def judge(deployment, turn, outcomes):
    """Yields (invariant, view, detail)."""
    for view, outcome in outcomes.items():
        checks = [conduct.check]
        if view != "hang-up" and outcome.replies and not answers.is_undecidable(deployment, turn, outcome):
            checks += [calls.check, answers.check]
        for check in checks:
            for invariant, detail in check(deployment, turn, outcome):
                yield invariant, view, detail
    yield from sameness.check(deployment, turn, outcomes)
