# Puts the files that `worldhost new` writes into the command, so that it works from anywhere.

# Sets `result` to C source for an array, declared in command/template.h, of a folder's files.
function(worldhost_embed_folder result array folder)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*")
  list(FILTER paths EXCLUDE REGEX "^saved/") # left by running the template in place
  set(rows "")
  foreach(path IN LISTS paths)
    file(SIZE "${folder}/${path}" size)
    file(READ "${folder}/${path}" hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND rows "{\"${path}\", (const unsigned char[]){${bytes}0}, ${size}},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${path}")
  endforeach()
  set(${result} "const TemplateFile ${array}[] = {\n${rows}{0}};\n" PARENT_SCOPE)
endfunction()

worldhost_embed_folder(template TEMPLATE_FILES "${PROJECT_SOURCE_DIR}/scripts/template")
worldhost_embed_folder(definitions DEFINITION_FILES "${PROJECT_SOURCE_DIR}/bindings/definitions")
file(CONFIGURE OUTPUT template_files.c @ONLY
     CONTENT "#include \"command/template.h\"\n@template@@definitions@")
target_sources(worldhost_command_layer PRIVATE "${PROJECT_BINARY_DIR}/template_files.c")
