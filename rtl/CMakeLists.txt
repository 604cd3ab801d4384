# The data structures of a parsed design, which training reads from shards without slang.
rtlens_library(rtl_design design)
target_link_libraries(rtl_design PUBLIC base)

# The front end: the only code that links slang.
cmake_policy(SET CMP0167 OLD) # slang needs only Boost's headers, which have no package file
find_package(slang 11 REQUIRED GLOBAL)
rtlens_library(rtl . source preprocess macros syntax symbols graph flow)
target_link_libraries(rtl PUBLIC rtl_design PRIVATE slang::slang)

# get_slang_enumerators(OUT HEADER ENUM PREFIX): the members of one of slang's enums, as C.
function(get_slang_enumerators out header enum prefix)
  get_target_property(directories slang::slang INTERFACE_INCLUDE_DIRECTORIES)
  find_file(path ${header} PATHS ${directories} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCH "enum class SLANG_EXPORT ${enum}[^{]*{([^}]*)}" found "${text}")
  string(REGEX REPLACE "([A-Za-z0-9]+)," "${prefix}\\1," members "${CMAKE_MATCH_1}")
  set(${out} "${members}" PARENT_SCOPE)
endfunction()

get_slang_enumerators(node_kinds slang/syntax/SyntaxKind.h SyntaxKind SYNTAX_)
get_slang_enumerators(token_kinds slang/parsing/TokenKind.h TokenKind TOKEN_)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/syntax_kinds.h CONTENT
"// Generated from slang's SyntaxKind and TokenKind, in their order.
#pragma once
typedef enum {${node_kinds}${token_kinds}} SyntaxKind;
")
