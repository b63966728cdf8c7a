import pytest
from hypothesis import HealthCheck, settings

# No deadline: a first example may have to compile.
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def short_opening(request, monkeypatch):
    """`auto` hands over after 30 evaluations, so that tests of other things stay quick and reach
    the search that follows. A module that sets `WHOLE_OPENING` gets the opening that users do."""
    if not getattr(request.module, "WHOLE_OPENING", False):
        monkeypatch.setattr("edacore_shared.proposers.opening.LONGEST", 30)
