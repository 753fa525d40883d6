"""Teaches lit to run the execution tests, which are unittest modules, beside its RUN-line tests."""

import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path

import lit.formats
import lit.Test

# Each module becomes one test per entry, named as in `execution/test_maps.py/cpu,sim`.
DEVICE_LISTS = ("cpu,sim", "gpu")


def is_execution_module(path_in_suite):
    return fnmatch("/".join(path_in_suite), "execution/test_*.py")


def judge(returncode, output):
    """A module passes only if it really ran something."""
    ran = re.search(r"^Ran ([1-9]\d*) tests? in ", output, re.MULTILINE)
    if returncode != 0 or not ran:
        return lit.Test.FAIL
    return lit.Test.UNSUPPORTED if f"OK (skipped={ran[1]})" in output else lit.Test.PASS


class HeddleTest(lit.formats.ShTest):
    def getTestsForPath(self, suite, path_in_suite, lit_config, config):  # noqa: N802
        if is_execution_module(path_in_suite):
            for devices in DEVICE_LISTS:
                yield lit.Test.Test(suite, (*path_in_suite, devices), config)
        else:
            yield from super().getTestsForPath(suite, path_in_suite, lit_config, config)

    def execute(self, test, lit_config):
        *module, devices = test.path_in_suite
        if not is_execution_module(module):
            return super().execute(test, lit_config)
        if devices == "gpu" and "gpu" not in test.config.available_features:
            return lit.Test.Result(lit.Test.UNSUPPORTED, "This test needs a GPU")

        folder = Path(test.getExecPath()).parent
        folder.mkdir(parents=True, exist_ok=True)
        run = subprocess.run(
            [test.config.python, test.suite.getSourcePath(module)],
            cwd=folder,
            env={**test.config.environment, "HEDDLE_TEST_DEVICES": devices},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        return lit.Test.Result(judge(run.returncode, run.stdout), run.stdout or "No test ran")
