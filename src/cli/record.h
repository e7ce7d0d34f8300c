/* The parts of `tracelode record`. */
#pragma once

#include "cli/cli.h"

#include <limits.h>

typedef struct {
    const char *output, *data, *mode, *backend, *context, *hook;
    const char *format; /* of what is shown */
    bool is_quiet, wants_help;
    char **program; /* ends at NULL */

    /* What follows from those. */
    const char *file_format;
    char stem[PATH_MAX]; /* absolute */
    const char *ending;  /* of `output`, or NULL */
    char library[PATH_MAX];
    char list[PATH_MAX + 32];
} cli_recording;

__attribute__((format(printf, 3, 4))) void cli_record_describe(tl_error *error, tl_status status,
                                                               const char *format, ...);
#define cli_record_fail(...) (cli_record_describe(__VA_ARGS__), false)

bool cli_record_read_arguments(char **words, cli_recording *recording, tl_error *error);
/* Finds the recorder, and has it check the options. */
bool cli_record_find_library(cli_recording *recording, tl_error *error);
/* Reads and removes the list that the processes kept. Reports their losses, names their files and shows them.
 */
void cli_record_conclude(const cli_recording *recording, int fatal_signal);
