import sys

import pytest
import scipy.sparse

from bocage.data import memory
from bocage.data.files.reading import read_table
from bocage.data.frames import open_frame
from bocage.errors import BocageError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no control groups")


@pytest.fixture
def contained(tmp_path, monkeypatch):
    def contain(memberships, files):
        for name, text in {"cgroup": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
        monkeypatch.setattr(memory, "_CONTROL_GROUPS", tmp_path)

    return contain


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", {"memory.max": 4_096}),
        ("0::/pod/job", {"pod/job/memory.max": "max", "pod/memory.max": 4_096}),
        ("2:cpu:/\n1:memory:/docker/abc", {"memory/memory.limit_in_bytes": 4_096}),
        ("1:memory:/job", {"memory/memory.limit_in_bytes": 2**63, "memory/job/memory.limit_in_bytes": 4_096}),
    ],
)
def test_a_quota_is_found_in_both_versions_of_control_groups(contained, memberships, files):
    contained(memberships, files)
    assert memory.usable_memory() == 4_096


def test_files_and_sparse_tables_are_held_to_the_quota(contained, tmp_path):
    contained("0::/", {"memory.max": 4_096, "table.csv": "a,b\n" + "1,2\n" * 1_000})
    with pytest.raises(BocageError, match="does not fit in memory"):
        read_table(tmp_path / "table.csv")
    with pytest.raises(BocageError, match="does not fit in memory"):
        open_frame(scipy.sparse.eye(100))
