# libcurl is loaded at run time.
rtlens_library(net .)
target_link_libraries(net PUBLIC base)
