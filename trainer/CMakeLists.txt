set(commit_header ${PROJECT_BINARY_DIR}/generated/commit.h)
add_custom_target(commit BYPRODUCTS ${commit_header}
                  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_header}
                          -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)

rtlens_library(trainer . classifier locator netflow sites)
add_dependencies(trainer commit)
target_link_libraries(trainer PUBLIC models)

rtlens_library(trojan_trainer trojan trojan/scorer)
target_link_libraries(trojan_trainer PUBLIC trainer trojan_models)
