import pytest

from tests.promises.surface import PARTS, pinned

# A requirement may be lifted, because whatever met it is still accepted.
LIFTED = {'generator required = "prompt"'}  # A generator with an agent needs no prompt.


@pytest.mark.parametrize("part", PARTS)
def test_the_public_surface_matches_the_pinned_list(part):
    current = set(PARTS[part]())
    assert not sorted(pinned(part) - current - LIFTED), "Programs rely on these."
    assert not sorted(current - pinned(part)), "If these are to stay for good, run `make promises`."
