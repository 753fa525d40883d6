"""Every workload, in the order of the report."""

from benchmarks.workloads import irregular, pairs, stencils, streaming

WORKLOADS = {
    workload.name: workload
    for family in (streaming, irregular, stencils, pairs)
    for workload in family.WORKLOADS
}
