import pytest

from tests.support.git import new_repo


@pytest.fixture
def repo(tmp_path, monkeypatch):
    return new_repo(tmp_path, monkeypatch)
