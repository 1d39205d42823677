import pytest

from studio.contract.versions import DEFAULT, PUBLISHED, odcs_version


def test_versions_read_back_and_are_ordered_by_number():
    assert [odcs_version(str(each)) for each in PUBLISHED] == sorted(PUBLISHED)
    assert odcs_version("v3.10.0") > odcs_version("v3.2.0")


@pytest.mark.parametrize("written", ["", "None", "v2.2.2", "datacontract/v1"])
def test_any_other_version_is_read_as_the_default(written):
    assert odcs_version(written) == DEFAULT
