# Sanitizer flags for everything that is built.
set(RTLENS_SANITIZE "" CACHE STRING "address (with UBSan), thread, or fuzz (libFuzzer; needs clang)")
if(NOT RTLENS_SANITIZE)
  return()
endif()

# Optimizing instrumented code takes longer than the tests take to run it.
set(optimization -O0)
set(checks "-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer")
if(RTLENS_SANITIZE STREQUAL "address")
  string(APPEND CMAKE_C_FLAGS " ${checks}")
  string(APPEND CMAKE_CXX_FLAGS " ${checks}")
elseif(RTLENS_SANITIZE STREQUAL "thread")
  string(APPEND CMAKE_C_FLAGS " -fsanitize=thread")
  string(APPEND CMAKE_CXX_FLAGS " -fsanitize=thread")
elseif(RTLENS_SANITIZE STREQUAL "fuzz")
  # The slang bridge must still be compiled by the compiler that built slang. Clang's check of
  # pointers, unlike GCC's, rejects NULL + 0, which is the end of every empty GLib array.
  string(APPEND CMAKE_C_FLAGS " ${checks} -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow")
  set(CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES ${CMAKE_PREFIX_PATH}/lib) # not that compiler's glibc
  set(optimization -O1)
else()
  message(FATAL_ERROR "RTLENS_SANITIZE is '${RTLENS_SANITIZE}'; expected address, thread or fuzz")
endif()
set(CMAKE_C_FLAGS_RELEASE "${optimization} -g1")
set(CMAKE_CXX_FLAGS_RELEASE "${optimization} -g1 -DNDEBUG")
