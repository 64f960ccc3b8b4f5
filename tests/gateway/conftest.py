import pytest

from loopcraft.gateway.connections import Endpoint
from tests.support.model_server import KEY


@pytest.fixture(params=["litellm", "direct"])
def endpoint(request, models):
    return Endpoint("other", models.address, KEY) if request.param == "direct" else None
