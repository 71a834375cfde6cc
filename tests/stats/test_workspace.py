import shutil
import tempfile
from types import SimpleNamespace

import numpy as np
import pytest

from relsql.errors import StorageError
from relsql.stats import workspace


def test_arrays_go_to_disk_while_memory_is_taken_and_leave_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with workspace.limited(2000, 1):
        first, second = (workspace.array((10, 10), np.float64) for _ in range(2))
        assert first.base is None and isinstance(second.base, np.memmap)
        second[:] = np.eye(10)
        assert second.trace() == 10 and not list(tmp_path.iterdir())
        del first
        assert workspace.array((10, 10), np.float64).base is None


def test_a_full_disk_is_an_error(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with workspace.limited(100, 1), pytest.raises(StorageError, match="TMPDIR"):
        workspace.array((1000, 1000), np.float32)


@pytest.mark.parametrize("count", [0, 1, 9, 17, 1000])
@pytest.mark.parametrize(("memory", "widest"), [(2**40, 16), (2**28, 8), (1, 4)])
def test_groups_cover_the_columns_within_memory(count, memory, widest):
    with workspace.limited(memory, 2):
        groups = [range(count)[each] for each in workspace.groups(2**19, count)]
    assert [column for group in groups for column in group] == list(range(count))
    assert all(0 < len(group) <= widest for group in groups)


def test_threads_keep_the_order_and_pass_on_an_error():
    with workspace.limited(2**30, 2):
        assert workspace.each(lambda i: i * i, range(9), 10**5) == [i * i for i in range(9)]
        with pytest.raises(ZeroDivisionError):
            workspace.each(lambda i: 1 / i, range(9), 10**5)
