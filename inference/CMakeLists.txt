rtlens_library(inference .)
target_link_libraries(inference PUBLIC mining models trojan_models)
