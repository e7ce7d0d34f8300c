/* What DFTracer's events are. Calls have the names of libc's symbols. */
#include "analyses/io/report.h"
#include "base/keywords.h"

const char *const io_action_names[IO_ACTIONS] = {"read", "write", "sync", "open", "close",
                                                 "seek", "stat",  "map",  "other"};

static const struct {
    const char *names;
    unsigned meaning;
} calls[] = {
    {"read pread readv preadv preadv2 pread64v2 preadv64v2 getline getdelim", IO_READ},
    {"write pwrite writev pwritev pwritev2 pwritev64v2 fprintf vfprintf", IO_WRITE},
    {"fread", IO_READ | IO_COUNTS_ITEMS},
    {"fwrite", IO_WRITE | IO_COUNTS_ITEMS},
    {"fgets fgetc getc fscanf vfscanf", IO_READ | IO_HIDES_SIZE},
    {"fputs fputc putc", IO_WRITE | IO_HIDES_SIZE},
    {"fsync fdatasync sync syncfs sync_file_range msync fflush", IO_SYNC},
    {"open openat openat2 creat fopen fdopen freopen opendir fdopendir tmpfile mkstemp", IO_OPEN},
    {"close fclose closedir close_range", IO_CLOSE},
    {"lseek llseek fseek fseeko ftell ftello rewind fsetpos fgetpos", IO_SEEK},
    {"stat lstat fstat fstatat statx xstat lxstat fxstat fxstatat statfs fstatfs statvfs fstatvfs access faccessat",
     IO_STAT},
    {"mmap munmap mremap madvise mprotect mlock munlock mlockall munlockall", IO_MAP},
    {"fork vfork execl execle execlp execv execve execvp execvpe exit wait waitpid kill sysconf",
     IO_MEANS_NOTHING},
};

/* __pread64_chk is pread. */
static tl_slice plain_name(tl_slice name) {
    static const char *const endings[] = {"_chk", "_unlocked", "_2", "64"};
    while (name.length && name.data[0] == '_')
        name = tl_slice_from(name, 1);
    for (size_t i = 0; i < TL_COUNT(endings); i++) {
        size_t length = strlen(endings[i]);
        if (name.length > length && tl_slice_is(tl_slice_from(name, name.length - length), endings[i]))
            name.length -= length;
    }
    return name;
}

static bool computes(tl_slice cat, tl_slice name) {
    const char *dot = memrchr(name.data, '.', name.length);
    tl_slice method = dot ? tl_slice_between(dot + 1, tl_slice_end(name)) : name;
    return tl_is_word(cat, "compute kernel") || tl_holds_word(method, "compute") ||
           tl_is_word(method, "forward backward");
}

unsigned io_meaning_of(tl_slice cat, tl_slice name) {
    if (tl_is_word(cat, "dftracer dlio_profiler"))
        return IO_MEANS_NOTHING;
    if (!tl_is_word(cat, "posix stdio"))
        return IO_MEANS_SPAN | (computes(cat, name) ? IO_COMPUTES : 0);
    for (size_t i = 0; i < TL_COUNT(calls); i++)
        if (tl_is_word(plain_name(name), calls[i].names))
            return calls[i].meaning;
    return IO_OTHER;
}
