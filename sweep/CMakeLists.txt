rtlens_library(sweep .)
target_link_libraries(sweep PUBLIC trainer)
