"""What `tools/bench` does."""

import os

# These are read when the libraries load. JAX would otherwise take most of the GPU's memory, and
# torch.compile would start a pool of processes to compile a single kernel.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
