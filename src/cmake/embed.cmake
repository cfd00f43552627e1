# Puts files into the programs, so that they work from anywhere.

# Sets `result` to a file's bytes and a closing zero, as the initializer of a C array.
function(worldhost_read_bytes result path)
  file(READ "${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  set(${result} "{${bytes}0}" PARENT_SCOPE)
endfunction()

# Gives the target each bindings/embed/NAME.lua as the string `const unsigned char NAME_LUA[]`.
function(worldhost_embed_lua target)
  file(GLOB paths CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/bindings/embed/*.lua")
  set(arrays "")
  foreach(path IN LISTS paths)
    cmake_path(GET path STEM name)
    string(TOUPPER "${name}" name)
    worldhost_read_bytes(bytes "${path}")
    string(APPEND arrays "const unsigned char ${name}_LUA[] = ${bytes};\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded_lua.c @ONLY CONTENT "@arrays@")
  target_sources(${target} PRIVATE "${PROJECT_BINARY_DIR}/embedded_lua.c")
endfunction()

# Sets `result` to C source for an array, declared in command/template.h, of a folder's files.
function(worldhost_embed_folder result array folder)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*")
  list(FILTER paths EXCLUDE REGEX "^saved/") # left by running the template in place
  set(rows "")
  foreach(path IN LISTS paths)
    file(SIZE "${folder}/${path}" size)
    worldhost_read_bytes(bytes "${folder}/${path}")
    string(APPEND rows "{\"${path}\", (const unsigned char[])${bytes}, ${size}},\n")
  endforeach()
  set(${result} "const TemplateFile ${array}[] = {\n${rows}{0}};\n" PARENT_SCOPE)
endfunction()

# Gives the target the files that `worldhost new` writes.
function(worldhost_embed_template target)
  worldhost_embed_folder(template TEMPLATE_FILES "${PROJECT_SOURCE_DIR}/scripts/template")
  worldhost_embed_folder(definitions DEFINITION_FILES "${PROJECT_SOURCE_DIR}/bindings/definitions")
  file(CONFIGURE OUTPUT template_files.c @ONLY
       CONTENT "#include \"command/template.h\"\n@template@@definitions@")
  target_sources(${target} PRIVATE "${PROJECT_BINARY_DIR}/template_files.c")
endfunction()
