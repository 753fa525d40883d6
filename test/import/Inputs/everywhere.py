"""everywhere.py HEDDLE NVCC FILE: prints what FILE gives on `cpu`.

It fails unless `sim` gives the same, and NVRTC and nvcc compile FILE without a warning.
"""

import subprocess
import sys
import tempfile
from pathlib import Path


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0 or done.stderr:
        sys.exit(f"{command} gave status {done.returncode}:\n{done.stderr}")
    return done.stdout


heddle, nvcc, source = sys.argv[1:]
interpreted = run(heddle, "run", source, "--device=cpu")
simulated = run(heddle, "run", source, "--device=sim")
if simulated != interpreted:
    sys.exit(f"cpu gave\n{interpreted}but sim gave\n{simulated}")
run(heddle, "emit", source, "--stage=ptx")
with tempfile.TemporaryDirectory() as folder:
    cuda = Path(folder) / "generated.cu"
    run(heddle, "emit", source, "--standalone", "-o", cuda)
    run(nvcc, "-std=c++20", "-Werror=all-warnings", "-c", cuda, "-o", cuda.with_suffix(".o"))
print(interpreted)
