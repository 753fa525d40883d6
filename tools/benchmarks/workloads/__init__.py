"""Every workload, in the order of the report. A baseline comes before its users."""

from dataclasses import replace

from benchmarks.results import MAIN_GROUP
from benchmarks.workloads import cliffs, irregular, more_stencils, pairs, stencils, streaming

GROUPS = {
    MAIN_GROUP: [*streaming.WORKLOADS, *irregular.WORKLOADS, *stencils.WORKLOADS, *pairs.WORKLOADS],
    "cliffs": cliffs.WORKLOADS,
    "stencils": more_stencils.WORKLOADS,
    "products": pairs.OTHER_SHAPES,
}
WORKLOADS = {
    workload.name: replace(workload, group=group)
    for group, workloads in GROUPS.items()
    for workload in workloads
}
