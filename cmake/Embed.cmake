# Compiles the HTML page's style sheet and scripts into the library, with the hashes by which its content
# security policy allows them and nothing else.

# Base 64 of 32 bytes, given in hexadecimal.
function(tracelode_base64 hex result)
  set(alphabet "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
  set(text "")
  foreach(at RANGE 0 60 6)
    string(SUBSTRING "${hex}00" ${at} 6 group)
    foreach(shift 18 12 6 0)
      math(EXPR index "(0x${group} >> ${shift}) & 63")
      string(SUBSTRING "${alphabet}" ${index} 1 letter)
      string(APPEND text "${letter}")
    endforeach()
  endforeach()
  string(SUBSTRING "${text}" 0 43 text)
  set(${result} "${text}=" PARENT_SCOPE)
endfunction()

# Defines the tl_embedded NAME as the given files of src/output/html, one after another.
function(tracelode_embed name)
  set(text "")
  foreach(file IN LISTS ARGN)
    set(path "${PROJECT_SOURCE_DIR}/src/output/html/${file}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
    file(READ "${path}" part)
    string(APPEND text "${part}")
  endforeach()
  # A browser hashes the text after it has made its line ends alike.
  string(REPLACE "\r" "" text "${text}")
  string(SHA256 hash "${text}")
  tracelode_base64(${hash} hash)
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  set(source "${PROJECT_BINARY_DIR}/embedded/${name}.c")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "output/html/page.h"
static const unsigned char bytes[] = {@bytes@ 0};
const tl_embedded @name@ = {(const char *)bytes, "@hash@"};
]])
  target_sources(core PRIVATE "${source}")
endfunction()

tracelode_embed(tl_page_style page.css)
tracelode_embed(tl_page_script page.js tables.js flame.js)
