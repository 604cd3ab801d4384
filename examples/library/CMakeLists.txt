# Builds against an installed rtlens: cmake -S . -B build -DCMAKE_PREFIX_PATH=~/.local
cmake_minimum_required(VERSION 4.4)
project(rtlens_example LANGUAGES C)

find_package(rtlens 0.1 REQUIRED)
add_executable(locate locate.c)
target_link_libraries(locate PRIVATE rtlens::rtlens)
