pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET GLOBAL hdf5)
pkg_check_modules(GIT2 REQUIRED IMPORTED_TARGET GLOBAL libgit2)

rtlens_library(datasets shards tabular)
target_link_libraries(datasets PUBLIC rtl_design PkgConfig::HDF5)

# These read RTL, so they stay out of the library that training from shards links.
rtlens_library(mining mining)
target_link_libraries(mining PUBLIC datasets net rtl PkgConfig::GIT2)
rtlens_library(trojan_corpus trojan_corpus)
target_link_libraries(trojan_corpus PUBLIC mining)
