import pytest


@pytest.fixture(params=[False, True], ids=["whole", "stream"])
def stream(request):
    return request.param
