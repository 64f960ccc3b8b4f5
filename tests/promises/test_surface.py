import pytest

from tests.promises.surface import PARTS, pinned


@pytest.mark.parametrize("part", PARTS)
def test_all_that_is_promised_is_there_and_nothing_is_public_by_accident(part):
    now = set(PARTS[part]())
    assert not sorted(pinned(part) - now), "Programs rely on these."
    assert not sorted(now - pinned(part)), "If these are to stay for good, run `make promises`."
