import os
import signal
import stat
import subprocess
import sys

import pytest

from bocage.data import atomic
from bocage.data.atomic import replacing

KILLED = """
import os, signal, sys
from bocage.data.atomic import replacing
with replacing(sys.argv[1]) as stream:
    stream.write(b"half")
    stream.flush()
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_kill_leaves_the_old_file_and_nothing_else(tmp_path):
    if (descriptor := atomic._nameless_file(tmp_path)) is None:
        pytest.skip("this file system has no nameless files")
    os.close(descriptor)
    (path := tmp_path / "model").write_bytes(b"old")
    assert subprocess.run([sys.executable, "-c", KILLED, path], check=False).returncode == -signal.SIGKILL
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"model": b"old"}


@pytest.mark.parametrize("nameless", [True, False])
def test_a_file_is_replaced_only_when_whole_and_keeps_its_mode(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.setattr(atomic, "_nameless_file", lambda folder: None)
    (path := tmp_path / "model").write_bytes(b"old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    with replacing(path) as stream:
        stream.write(b"new")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"model": b"new"}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
