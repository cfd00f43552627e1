#include "command/template.h"

#include "base/files.h"
#include "command/options.h"
#include "command/output.h"
#include "platform/writing.h"

#include <errno.h>
#include <string.h>

static int write_file(Text *path, const TemplateFile *file) {
  char *slash = strrchr(path->bytes, '/');
  *slash = '\0';
  int error = folder_make(path->bytes);
  *slash = '/';
  return error ? error : file_create(path->bytes, (const char *)file->bytes, file->length);
}

// Leaves the path of the file at fault in `path`.
static int visit(Text *path, const char *folder, bool writes) {
  const struct {
    const char *below;
    const TemplateFile *files;
  } sets[] = {{"", TEMPLATE_FILES}, {".worldhost/", DEFINITION_FILES}};
  for (size_t i = 0; i < COUNT_OF(sets); i++) {
    for (const TemplateFile *file = sets[i].files; file->path; file++) {
      text_clear(path);
      text_format(path, "%s/%s%s", folder, sets[i].below, file->path);
      if (path->failed) return ENOMEM;
      if (file_info(path->bytes).kind != FILE_MISSING) return EEXIST;
      int error = writes ? write_file(path, file) : 0;
      if (error) return error;
    }
  }
  return 0;
}

int template_write(Memory *memory, const char *folder) {
  Text path = {.memory = memory};
  int error = visit(&path, folder, false);
  if (!error) error = visit(&path, folder, true);
  if (error == EEXIST) {
    output_complain("%s already exists, and nothing is overwritten", text_string(&path));
  } else if (error) {
    output_complain("cannot write %s: %s", text_string(&path), strerror(error));
  } else {
    (void)printf(
        "Made the project. In its folder, `worldhost .` plays it and `busted` tests it.\n");
  }
  text_free(&path);
  return error ? STATUS_SCRIPT_ERROR : 0;
}
