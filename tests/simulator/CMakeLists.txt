# The CUDA back end compiled by the C++ compiler against the simulator, beside a copy of rtlens.
set(directory ${PROJECT_BINARY_DIR}/simulator)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${directory})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${directory})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

file(GLOB simulator_sources CONFIGURE_DEPENDS *.cpp)
add_library(simulator OBJECT ${simulator_sources})
target_include_directories(simulator PUBLIC include)
target_link_libraries(simulator PUBLIC ${CMAKE_DL_LIBS})
# A GPU faults on a misaligned access. Fibers switch stacks, which a shadow stack would forbid.
target_compile_options(
  simulator PUBLIC -fsanitize=alignment -fsanitize-undefined-trap-on-error -fcf-protection=none
                   -fno-strict-aliasing -Wno-unknown-pragmas -Werror=attributes)

set_source_files_properties(${cuda_sources} faulty_kernels.cu PROPERTIES LANGUAGE CXX)
add_library(simulated_cuda MODULE ${cuda_sources})
set_target_properties(simulated_cuda PROPERTIES OUTPUT_NAME rtlens_cuda)
target_link_libraries(simulated_cuda PRIVATE simulator)
# The mock cuDNN must share the simulator's streams, so the library loads itself.
target_compile_definitions(simulated_cuda PRIVATE CUDNN_LIBRARY="$ORIGIN/librtlens_cuda.so")

add_executable(faulty_kernels faulty_kernels.cu)
target_link_libraries(faulty_kernels PRIVATE simulator)

add_library(simulated_driver MODULE driver.c)
set_target_properties(simulated_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                                                  LIBRARY_OUTPUT_DIRECTORY ${directory}/driver)

add_custom_command(OUTPUT ${directory}/rtlens DEPENDS rtlens rtlens_shared
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:rtlens> $<TARGET_FILE:rtlens_shared>
                           ${directory})
add_custom_target(simulated DEPENDS ${directory}/rtlens simulated_cuda simulated_driver faulty_kernels)
