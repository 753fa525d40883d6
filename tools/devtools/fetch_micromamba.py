"""Installs conda-forge's micromamba into the prefix that the first argument names."""

import asyncio
import os
import sys

import rattler


async def fetch(prefix: str) -> None:
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1]))
    # rattler's threads may still call into Python, which aborts if it is shutting down by then.
    os._exit(0)
