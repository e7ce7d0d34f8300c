/* What the fuzz targets share: scratch files, and real commands whose answers are checked. */
#pragma once

#include "base/buffer.h"

/* Inputs start with two bytes: one chooses the question, and the other the chunk size, the CPU and the team.
 */
enum { FUZZ_HEAD = 2, FUZZ_MOST_MEMBERS = 4 };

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
/* Unless `way` is 0, it asks again with other chunks, the portable code or a team, and requires the same
 * answer. */
void fuzz_ask_both_ways(fuzz_input input, const char *path);
/* How many questions were answered so far. */
size_t fuzz_answer_count(void);

typedef void (*fuzz_member_fn)(void *context, const tl_team *team);
/* Calls `work` for each member, side by side, and waits for all. */
void fuzz_run_team(size_t size, fuzz_member_fn work, void *context);
