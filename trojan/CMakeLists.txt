rtlens_library(trojan . generator)
target_link_libraries(trojan PUBLIC rtl trojan_corpus)
