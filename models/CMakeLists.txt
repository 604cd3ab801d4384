rtlens_library(models common locator netflow text)
target_link_libraries(models PUBLIC datasets features net runtime)
# LightGBM is loaded at run time, so only its header is needed here.
find_path(LIGHTGBM_INCLUDE_DIR LightGBM/c_api.h REQUIRED)
target_include_directories(models SYSTEM PRIVATE ${LIGHTGBM_INCLUDE_DIR})

# Trojan screening reads RTL, so it stays out of the library that training from shards links.
rtlens_library(trojan_models trojan)
target_link_libraries(trojan_models PUBLIC models trojan)
