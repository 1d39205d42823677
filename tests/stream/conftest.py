from contextlib import closing

import pytest

from tests.stream.events import write_contract


@pytest.fixture(scope="session")
def kafka():
    from tests.stream.cluster import Cluster

    with closing(Cluster()) as cluster:
        yield cluster


@pytest.fixture
def events(tmp_path):
    return write_contract(tmp_path)
