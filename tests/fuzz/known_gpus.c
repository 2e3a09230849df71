#include "agent/known_gpus.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/tmp/gpumeter-fuzz-XXXXXX";
    assert(mkdtemp(folder));
    AUTO_FREE char *path = format_string("%s/" KNOWN_GPUS_FILE, folder);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert(write_all(fd, data, size) == 0);

    struct snapshot snapshot = {.now = HOUR, .wall = 500000 * HOUR};
    struct settings settings = {.procfs = "/proc", .xid_hold = MINUTE, .export.xid_window = MINUTE};
    known_gpus_close(known_gpus_open(NULL, folder, false, &snapshot, &settings));
    for (size_t i = 0; i < snapshot.gpu_count; i++)
        assert(snapshot_find_uuid(&snapshot, snapshot.gpus[i]->uuid) == snapshot.gpus[i]);
    snapshot_done(&snapshot);
    unlink(path);
    rmdir(folder);
    return 0;
}
