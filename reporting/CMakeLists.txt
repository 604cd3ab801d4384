rtlens_library(reporting .)
target_link_libraries(reporting PUBLIC trainer)
# libharu is loaded at run time, so only its header is needed here.
find_path(HARU_INCLUDE_DIR hpdf.h REQUIRED)
target_include_directories(reporting SYSTEM PRIVATE ${HARU_INCLUDE_DIR})
# A report must be the same bytes with and without FMA instructions.
target_compile_options(reporting PRIVATE -ffp-contract=off)
