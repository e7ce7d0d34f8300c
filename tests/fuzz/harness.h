/* What the fuzz targets share: scratch files, and real commands whose answers are checked. */
#pragma once

#include "base/buffer.h"

/* Inputs start with two bytes: one chooses the question, and the other the chunk size and the CPU. */
enum { FUZZ_HEAD = 2 };

typedef struct {
    const char *question; /* a command line with no path, as "top --by name --limit 3" */
    uint8_t way;
    tl_slice body;
} fuzz_input;

typedef struct {
    const char *name;
    void (*run)(fuzz_input input);
    const char *const *questions; /* ends at NULL */
} fuzz_target;

/* Ends at a NULL name. */
extern const fuzz_target fuzz_targets[];

size_t fuzz_question_count(const fuzz_target *target);
void fuzz_run(const fuzz_target *target, tl_slice bytes);

/* `seeds` is the folder that seeds.py wrote. The working folder becomes an empty one, until the exit. */
void fuzz_set_up(const char *seeds);
/* The path of one of the seeds' sound files, until the next call. */
const char *fuzz_fixture(const char *kind, size_t number);

/* Aborts if the condition is false, so that the fuzzer keeps the input. */
void fuzz_require(bool condition, const char *format, ...) TL_PRINTF(2);
/* These take relative paths. Writing makes the folders above. */
void fuzz_write(const char *path, tl_slice bytes);
void fuzz_remove(const char *path);
void fuzz_read(const char *path, tl_buffer *out);

/* Runs a command on one thread. It must answer, or refuse in words; false if it refused. */
bool fuzz_ask(const char *question, const char *path);
/* Unless `way` is 0, it asks again with other chunks or the portable code, and requires the same answer. */
void fuzz_ask_both_ways(fuzz_input input, const char *path);
/* How many questions were answered so far. */
size_t fuzz_answer_count(void);
