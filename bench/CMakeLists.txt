# The code of `rtlens bench`.
rtlens_library(bench_native native)
target_link_libraries(bench_native PUBLIC trainer)

# Trains and measures the ranker of `locate --diff`.
add_executable(diff_sites EXCLUDE_FROM_ALL diff_sites.c)
target_link_libraries(diff_sites PRIVATE trainer)

# The kernel profiler of gpu.sh.
if(TARGET CUDA::cupti)
  add_library(rtlens_profile MODULE EXCLUDE_FROM_ALL kernel_profile.cu)
  target_link_libraries(rtlens_profile PRIVATE CUDA::cupti)
endif()
