add_library(truetile_interp STATIC
  chains/draft.cc
  chains/planner.cc
  chains/running.cc
  checks/audit.cc
  checks/directions.cc
  checks/findings.cc
  checks/footprints.cc
  checks/producers.cc
  checks/race.cc
  checks/task_graph.cc
  checks/task_race.cc
  checks/trace.cc
  compute/compute.cc
  compute/contract.cc
  compute/counting.cc
  compute/elementwise.cc
  compute/lines.cc
  compute/moves.cc
  compute/sorting.cc
  debug/causes.cc
  debug/fold_causes.cc
  debug/history.cc
  debug/memory_log.cc
  debug/record.cc
  debug/recorder.cc
  debug/replay.cc
  exec/accesses.cc
  exec/bounds.cc
  exec/conditions.cc
  exec/control.cc
  exec/course.cc
  exec/crew.cc
  exec/dealer.cc
  exec/definedness.cc
  exec/domains.cc
  exec/effects.cc
  exec/guard.cc
  exec/host_call.cc
  exec/journal.cc
  exec/ordering.cc
  exec/plain_accesses.cc
  exec/plain_tiles.cc
  exec/relay.cc
  exec/scalars.cc
  exec/scattered.cc
  exec/scheduler.cc
  exec/stream.cc
  exec/task.cc
  exec/tiles.cc
  exec/views.cc
  exec/windows.cc
  exec/worker.cc
  folds/algebra.cc
  folds/gaps.cc
  folds/handlers.cc
  folds/laws.cc
  interpreter.cc
  memory/access.cc
  memory/buffer.cc
  memory/byte_set.cc
  memory/taint.cc
  program/analysis.cc
  program/claims.cc
  program/compiler.cc
  program/widening.cc
  simd/arithmetic.cc
  simd/casts.cc
  simd/composed_lines.cc
  simd/composed_maps.cc
  simd/element_casts.cc
  simd/element_maps.cc
  simd/functions.cc
  simd/kernels.cc
  simd/matmul_fixed.cc
  simd/matmul_float.cc
  simd/matmul_integer.cc
  simd/ordered_sums.cc
  simd/ordering.cc
  simd/philox.cc
  simd/plain_functions.cc
  simd/plain_integers.cc
  simd/reductions.cc
  tiles/layout.cc
  tiles/origins.cc
  tiles/pool.cc
  tolerance/derivation.cc
  tolerance/pooling.cc
  tolerance/probe.cc
  tolerance/reach.cc
  tolerance/spread.cc
  tolerance/tap.cc
  tolerance/ties.cc
  variation/conversion.cc
  variation/functions.cc
  variation/sums.cc
  variation/variation.cc
  wide/formats.cc
  wide/meter.cc
  wide/plain.cc
  wide/wide.cc
)
target_link_libraries(truetile_interp
  PUBLIC truetile_semantics
  PRIVATE hwy::hwy OpenMP::OpenMP_CXX Random123::Random123
)
# The kernels keep vectors in arrays, which targets with vectors of unknown size do not allow.
# The x86 targets beyond AVX3, which have the bits below its own, add nothing that they use.
target_compile_definitions(truetile_interp PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|(HWY_AVX3-1))"
)
# Tiles are bytes that ops read as whichever type they need.
target_compile_options(truetile_interp PRIVATE -fno-strict-aliasing)
# No code here reads the float flags, and GCC vectorises a choice between floats only if it knows.
set_source_files_properties(tolerance/pooling.cc tolerance/probe.cc tolerance/tap.cc
  PROPERTIES COMPILE_OPTIONS -fno-trapping-math
)
