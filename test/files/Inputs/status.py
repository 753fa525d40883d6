"""`status.py N COMMAND...` prints the command's stderr, and succeeds if it exits with N."""

import subprocess
import sys

expected, *command = sys.argv[1:]
status = subprocess.run(command, stderr=sys.stdout, check=False).returncode
if status != int(expected):
    sys.exit(f"exit status {status}, expected {expected}")
