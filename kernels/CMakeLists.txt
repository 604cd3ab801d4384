# The CPU kernels. runtime/CMakeLists.txt builds cuda/ into the CUDA back end.
rtlens_library(kernels cpu)
target_link_libraries(kernels PUBLIC base)

# add_cpu_variant(NAME FLAG...): compiles cpu/ops for one instruction set.
file(GLOB cpu_ops CONFIGURE_DEPENDS cpu/ops/*.c)
function(add_cpu_variant name)
  add_library(kernels_${name} OBJECT ${cpu_ops})
  target_compile_definitions(kernels_${name} PRIVATE CPU_VARIANT=${name})
  # Short of -ffast-math, which would lose NaNs and reorder reductions.
  target_compile_options(kernels_${name} PRIVATE -O3 -fopenmp-simd -fno-math-errno
                                                 -fno-trapping-math -ffp-contract=fast ${ARGN})
  # Sanitized tests need some speed here, and UBSan would more than double the compile time.
  if(RTLENS_SANITIZE STREQUAL "fuzz")
    target_compile_options(kernels_${name} PRIVATE -O0 -fno-sanitize=all)
  elseif(RTLENS_SANITIZE)
    target_compile_options(kernels_${name} PRIVATE -O1 -fno-sanitize=undefined)
  endif()
  target_sources(kernels PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_cpu_variant(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_cpu_variant(avx2 -march=x86-64-v3)
  add_cpu_variant(avx512 -march=x86-64-v4 -mprefer-vector-width=512)
endif()
