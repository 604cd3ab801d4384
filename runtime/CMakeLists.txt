rtlens_library(runtime . distributed ops selfcheck)
target_link_libraries(runtime PUBLIC kernels)
get_target_property(sources runtime SOURCES)
list(FILTER sources EXCLUDE REGEX "/mpi_transport\\.c$")
set_target_properties(runtime PROPERTIES SOURCES "${sources}")

# Instrumented, the kernels' float64 references would take minutes.
if(RTLENS_SANITIZE)
  list(FILTER sources INCLUDE REGEX "/selfcheck/")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
endif()

# The MPI transport, a plugin that is loaded only when a launcher has started several ranks.
if(MPI_C_FOUND)
  add_library(rtlens_mpi MODULE distributed/mpi_transport.c)
  target_compile_options(rtlens_mpi PRIVATE -O3)
  target_link_libraries(rtlens_mpi PRIVATE MPI::MPI_C m)
endif()

# The CUDA back end, a plugin that is loaded when a GPU is first needed.
if(CUDAToolkit_FOUND)
  cmake_path(GET CUDA_cublas_LIBRARY PARENT_PATH cublas_directory)
  add_library(rtlens_cuda MODULE ${cuda_sources})
  set_target_properties(rtlens_cuda PROPERTIES CUDA_VISIBILITY_PRESET hidden
                                               BUILD_RPATH ${cublas_directory})
  target_link_libraries(rtlens_cuda PRIVATE CUDA::cublas CUDA::cublasLt ${CMAKE_DL_LIBS})
  target_compile_options(rtlens_cuda PRIVATE -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
  # nvcc's host compiler is not the program's, so the plugin keeps a private C++ runtime.
  target_link_options(rtlens_cuda PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()
