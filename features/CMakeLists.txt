pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)

rtlens_library(features . ranker sites text)
target_link_libraries(features PUBLIC datasets PkgConfig::UTF8PROC)
# Reports hold these metrics, and must be the same bytes with and without FMA instructions.
file(GLOB metric_sources CONFIGURE_DEPENDS *.c)
set_source_files_properties(${metric_sources} PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
