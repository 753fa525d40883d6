"""Runs `heddle` commands in one process that stays, since a GPU is slow to start."""

import os
import subprocess
import sys
import threading
from pathlib import Path


class GpuRunner:
    """Speaks to `heddle-fuzz serve`, which it starts again after a crash."""

    def __init__(self, server, patience_seconds):
        self._server = server
        self._patience_seconds = patience_seconds
        self._process = None

    def run(self, command, folder):
        """As `subprocess.run` would. A sanitizer's reports fail the command that caused them."""
        folder = Path(folder)
        (folder / "command").write_text("\n".join(command), encoding="utf-8")
        status, reports = self._ask(folder)
        output, errors = (
            path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
            for path in (folder / "stdout", folder / "stderr")
        )
        return subprocess.CompletedProcess(
            command, 9 if reports else status, output, errors + reports
        )

    def close(self):
        """A sanitizer gives its last word only at the end, too late for any one case."""
        if self._process:
            reports, _ = self._process.communicate()
            if self._process.returncode != 0:
                print(f"{self._server} ended with {self._process.returncode}:\n{reports}")
                sys.stdout.flush()
                os._exit(1)

    def _ask(self, folder):
        if not self._process:
            self._process = subprocess.Popen(
                self._server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        watchdog = threading.Timer(self._patience_seconds, self._process.kill)
        watchdog.start()
        try:
            print(folder, file=self._process.stdin, flush=True)
            reports = ""
            for line in self._process.stdout:
                if line.startswith("status "):
                    return int(line.split()[1]), reports
                reports += "" if line.strip().endswith("COMPUTE-SANITIZER") else line
        finally:
            watchdog.cancel()
        status, self._process = self._process.wait(), None
        return status, f"{reports}the process ended with status {status}\n"
