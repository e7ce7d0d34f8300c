/* The session that `tracelode record` opens in a program. Without that command, these do nothing. */
#pragma once

#include "record/protocol.h"

/* Appends a note to the command's list. */
void rec_command_tell(char kind, const char *text);
/* Under rec_lock. From now on the session is saved now and then, in case the program is killed. */
void rec_command_keep_saving(void);
void rec_command_after_fork(void);
/* The session has been written. `lost` is "" if nothing was. */
void rec_command_conclude(const char *lost);
/* A process can hold two copies of this library: its own, and the one that is injected. The first does all
 * the work. This gives that one's function, or NULL if it is this one. */
void *rec_function_of_first_copy(const char *name);
