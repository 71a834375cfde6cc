import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits the size of files")


def test_a_killed_load_or_a_full_disk_leaves_all_of_the_load_or_none(tmp_path):
    command = [sys.executable, "-m", "tests.load.interrupted", tmp_path, "4"]
    trials = json.loads(
        subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=True).stdout
    )
    for trial in trials:
        allowed = {0: ["after"], 1: ["before"], -signal.SIGKILL: ["before", "after"]}[trial["status"]]
        assert trial["left"] in allowed, trial
        assert "Traceback" not in trial["output"]
    stopped = {(trial["load"], trial["way"]) for trial in trials if trial["left"] == "before"}
    assert stopped == {(load, way) for load in ("new", "replace", "append") for way in ("kill", "full")}
