import pytest

from gapwood.table.reading import read_file


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    def read_content(content, target=None, name="table.csv", **options):
        return read_file(saved(content, name), target, **options)

    return read_content
