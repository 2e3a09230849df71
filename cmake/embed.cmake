# embed_files(TARGET FILE...) lets the target's sources hold each file's bytes, followed by a NUL:
#   static const unsigned char counters[] = {
#   #include "embedded/default-counters.csv.inc"
#   };
# embed_archive(TARGET NAME FILE...) writes "embedded/NAME.inc", which defines all the files' bytes as one array,
# NAME_bytes, and the macro NAME_ROWS, with {"file name", "checksum", offset, length} for each file.
# The build runs this same file as a script to write each include.
if(CMAKE_SCRIPT_MODE_FILE)
  set(offset 0)
  foreach(input ${INPUTS})
    file(READ "${input}" digits HEX)
    string(REGEX REPLACE "(................................)" "\\1\n" digits "${digits}")
    string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," digits "${digits}")
    string(APPEND bytes "${digits}\n")
    get_filename_component(name "${input}" NAME)
    file(SIZE "${input}" length)
    file(SHA256 "${input}" checksum)
    string(SUBSTRING ${checksum} 0 16 checksum)
    string(APPEND rows " \\\n{\"${name}\", \"${checksum}\", ${offset}, ${length}},")
    math(EXPR offset "${offset} + ${length}")
  endforeach()
  if(ARCHIVE)
    file(WRITE "${OUTPUT}" "static const unsigned char ${ARCHIVE}_bytes[] = {\n${bytes}};\n#define ${ARCHIVE}_ROWS${rows}\n")
  else()
    file(WRITE "${OUTPUT}" "${bytes}0\n")
  endif()
  return()
endif()

set(EMBED_SCRIPT ${CMAKE_CURRENT_LIST_FILE})

function(embed target name archive inputs)
  set(output ${CMAKE_BINARY_DIR}/generated/embedded/${name}.inc)
  add_custom_command(OUTPUT ${output} DEPENDS ${inputs} ${EMBED_SCRIPT} COMMENT "" VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DINPUTS=${inputs}" -DARCHIVE=${archive} -DOUTPUT=${output} -P ${EMBED_SCRIPT})
  target_sources(${target} PRIVATE ${output})
endfunction()

function(embed_files target)
  foreach(file ${ARGN})
    get_filename_component(input ${file} ABSOLUTE)
    get_filename_component(name ${file} NAME)
    embed(${target} ${name} "" ${input})
  endforeach()
endfunction()

function(embed_archive target name)
  embed(${target} ${name} ${name} "${ARGN}")
endfunction()
