# embed_files(TARGET FILE...) lets the target's sources hold each file's bytes, followed by a NUL:
#   static const unsigned char page[] = {
#   #include "embedded/index.html.inc"
#   };
# The build runs this same file as a script to write each include.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${INPUT}" digits HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" digits "${digits}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${digits}")
  file(WRITE "${OUTPUT}" "${bytes}0\n")
  return()
endif()

set(EMBED_SCRIPT ${CMAKE_CURRENT_LIST_FILE})

function(embed_files target)
  foreach(file ${ARGN})
    get_filename_component(input ${file} ABSOLUTE)
    get_filename_component(name ${file} NAME)
    set(output ${CMAKE_BINARY_DIR}/generated/embedded/${name}.inc)
    add_custom_command(OUTPUT ${output} DEPENDS ${input} ${EMBED_SCRIPT} COMMENT "" VERBATIM
      COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${output} -P ${EMBED_SCRIPT})
    target_sources(${target} PRIVATE ${output})
  endforeach()
endfunction()
