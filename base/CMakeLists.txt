pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0>=2.76)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

rtlens_library(base . cache config)
target_link_libraries(base PUBLIC PkgConfig::GLIB PkgConfig::JANSSON PkgConfig::YAML
                                  PkgConfig::XXHASH Threads::Threads m ${CMAKE_DL_LIBS})

# ThreadSanitizer cannot see the synchronization inside an uninstrumented GLib.
set(wrappers ${PROJECT_SOURCE_DIR}/tests/sanitizers/glib.c)
if(RTLENS_SANITIZE STREQUAL "thread")
  file(STRINGS ${wrappers} wrapped REGEX "^[^ ].* \\*?WRAP\\(g_")
  list(TRANSFORM wrapped REPLACE ".*WRAP\\((g_[a-z_]+)\\).*" "LINKER:--wrap=\\1")
  target_sources(base PRIVATE ${wrappers})
  target_link_options(base INTERFACE ${wrapped} LINKER:--undefined=__tsan_default_suppressions)
else()
  # Never built: it gives clang-tidy the file's compile command.
  add_library(tsan_wrappers OBJECT EXCLUDE_FROM_ALL ${wrappers})
  target_link_libraries(tsan_wrappers PRIVATE base)
endif()
