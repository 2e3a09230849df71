/* The file: attaching it, telling what is wrong with it, and setting it aside. */
#pragma once

#include "store/database.h"

enum {
    DAMAGED_FILE_LIMIT = 3
};

enum disk_problem {
    DISK_OK,
    DISK_NO_FOLDER,
    DISK_IN_USE,
    DISK_FULL,
    DISK_READ_ONLY,
    DISK_DAMAGED,
    DISK_NEWER_SCHEMA,
    DISK_FOREIGN,
    DISK_ERROR,
    DISK_STALLED,
};

struct disk_state {
    enum disk_problem problem;
    char detail[640]; /* the cause and the fix */
};

/* The `reason` of gpumeter_store_issue. */
const char *disk_problem_name(enum disk_problem problem);
/* Of the database's failure, which it then forgets. */
struct disk_state disk_diagnose(struct database *database, const char *path);

/* Makes the file if there is none. A file that is refused is not written to. */
struct disk_state disk_attach_writable(struct database *database, const char *path);
/* Makes and changes no file. A file without tables is no problem, but is not attached. */
struct disk_state disk_attach_readable(struct database *database, const char *path);
/* Whether the attached file has been removed or replaced. */
bool disk_has_moved(struct database *database);
/* Moves the write-ahead log into the file, if no reader is in the way. */
void disk_checkpoint(struct database *database);
void disk_detach(struct database *database);

/* Renames a detached file, and returns the new name for the caller to free; NULL if that fails or too many have been.
 */
char *disk_set_aside(const char *path);
unsigned disk_count_set_aside(const char *path);
