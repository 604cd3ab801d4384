# An object library, so that every entry point is linked into librtlens (see cli/CMakeLists.txt).
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(api OBJECT ${sources})
target_link_libraries(api PUBLIC inference trainer)
