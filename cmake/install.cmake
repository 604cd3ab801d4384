# Rules for `cmake --install`, which package.cmake.in also runs. The library finds lib/rtlens and
# share/rtlens relative to itself, so the GNUInstallDirs variables do not apply.
set(private_library_directory lib/rtlens)
set(CMAKE_INSTALL_MESSAGE NEVER)
set(default_bundle_source "")
cmake_path(GET GLIB_LIBDIR PARENT_PATH glib_prefix)
if(EXISTS ${glib_prefix}/conda-meta)
  set(default_bundle_source ${glib_prefix})
endif()
set(RTLENS_BUNDLE_FROM "${default_bundle_source}" CACHE PATH
    "A conda environment whose libraries are installed beside rtlens; empty for none")

# install_binary(TARGET DIRECTORY RPATH [EXPORT NAME]). Libraries that are not bundled are found by
# link path.
function(install_binary target directory rpath)
  # CMake pads any other build RPATH with empty entries, which mean the working directory.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${rpath}" INSTALL_RPATH_USE_LINK_PATH ON
                                             BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} ${ARGN} DESTINATION ${directory})
  if(RTLENS_BUNDLE_FROM) # conda's compiler adds its environment to every RPATH
    install(CODE "file(RPATH_SET NEW_RPATH [[${rpath}]]
                       FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${directory}/$<TARGET_FILE_NAME:${target}>\")")
  endif()
  set(binaries "${binaries} [[$<TARGET_FILE:${target}>]]" PARENT_SCOPE)
endfunction()

install_binary(rtlens bin "$ORIGIN:$ORIGIN/../lib:$ORIGIN/../${private_library_directory}")
install_binary(rtlens_shared lib "$ORIGIN/rtlens" EXPORT rtlens)
include(cmake/library_package.cmake)
foreach(target rtlens_cuda rtlens_mpi)
  if(TARGET ${target})
    get_target_property(rpath_entries ${target} BUILD_RPATH) # because cuBLAS is not bundled
    list(FILTER rpath_entries INCLUDE REGEX "^/")
    list(PREPEND rpath_entries "$ORIGIN")
    list(JOIN rpath_entries ":" rpath)
    install_binary(${target} ${private_library_directory} "${rpath}")
  endif()
endforeach()

if(RTLENS_BUNDLE_FROM)
  foreach(dlopen_library libcurl.so.4 lib_lightgbm.so libhpdf.so.2.4)
    string(APPEND binaries " [[${RTLENS_BUNDLE_FROM}/lib/${dlopen_library}]]")
  endforeach()
  cmake_path(IS_PREFIX RTLENS_BUNDLE_FROM "${MPIEXEC_EXECUTABLE}" bundles_mpi)
  if(TARGET rtlens_mpi AND bundles_mpi)
    set(launchers mpiexec hydra_pmi_proxy)
    file(GLOB transports ${RTLENS_BUNDLE_FROM}/lib/ucx/libuct_*.so.0) # MPICH loads these with dlopen
    list(FILTER transports EXCLUDE REGEX "(cuda|gda)[^/]*$")
    foreach(transport ${transports})
      string(APPEND binaries " [[${transport}]]")
    endforeach()
  endif()
  foreach(launcher ${launchers})
    string(APPEND binaries " [[${RTLENS_BUNDLE_FROM}/bin/${launcher}]]")
  endforeach()
  install(CODE "set(root \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
    execute_process(COMMAND [[${PROJECT_SOURCE_DIR}/scripts/bundle-libraries.sh]]
                            [[${RTLENS_BUNDLE_FROM}]] \"\${root}\" ${binaries} COMMAND_ERROR_IS_FATAL ANY)
    foreach(launcher ${launchers})
      file(RPATH_SET FILE \"\${root}/${private_library_directory}/\${launcher}\" NEW_RPATH [[$ORIGIN]])
    endforeach()")
endif()

# install_manual(FORMAT PATH)
function(install_manual format path)
  cmake_path(GET path PARENT_PATH directory)
  install(CODE "set(root \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
    file(MAKE_DIRECTORY \"\${root}/${directory}\")
    execute_process(COMMAND [[$<TARGET_FILE:rtlens>]] manual ${format}
                    OUTPUT_FILE \"\${root}/${path}\" COMMAND_ERROR_IS_FATAL ANY)")
endfunction()

install_manual(man share/man/man1/rtlens.1)
install_manual(bash share/bash-completion/completions/rtlens)
install_manual(zsh share/zsh/site-functions/_rtlens)
install_manual(fish share/fish/vendor_completions.d/rtlens.fish)
install(DIRECTORY configs examples DESTINATION share/rtlens USE_SOURCE_PERMISSIONS)
# The manual keeps the checkout's layout, so that its relative links resolve. It may link only to the
# files below; tests/install/package.sh checks this.
install(DIRECTORY docs DESTINATION share/doc/rtlens)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/rtlens)
install(FILES models/README.md DESTINATION share/doc/rtlens/models)
install(FILES models/weights/screener/README.md DESTINATION share/doc/rtlens/models/weights/screener)
install(CODE [[message(STATUS "Installed $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/rtlens")]])

configure_file(cmake/package.cmake.in package.cmake @ONLY)
rtlens_script_test(test_install_package install/package.sh ${CMAKE_COMMAND} "${RTLENS_BUNDLE_FROM}/")
set(RTLENS_TORCH_PYTHON python3 CACHE STRING "A Python that has tests/python/environment.yml")
rtlens_script_test(test_python_wheel python/run.sh ${RTLENS_TORCH_PYTHON} "${RTLENS_BUNDLE_FROM}/")
