/* How `tracelode record` and the recorder in the programs that it starts talk to each other.
 *
 * The command sets these variables. Each process that records writes files of its own, and appends notes to
 * the list: a letter, text, and a zero byte. */
#pragma once

#define REC_ENV_NAME "TRACELODE_RECORD_NAME"
#define REC_ENV_LIST "TRACELODE_RECORD_LIST"
#define REC_ENV_DATA "TRACELODE_RECORD_DATA"
#define REC_ENV_FORMAT "TRACELODE_RECORD_FORMAT"
#define REC_ENV_MODE "TRACELODE_RECORD_MODE"
#define REC_ENV_CONTEXT "TRACELODE_RECORD_CONTEXT"
#define REC_ENV_HOOK "TRACELODE_RECORD_HOOK"
/* The Python package sets this one, to a libcupti that it has found. */
#define REC_ENV_CUPTI "TRACELODE_RECORD_CUPTI"

#define REC_LIBRARY "libtracelode-record.so.0"

/* A process that tells of its start and never of its end has been killed, or has left by _exit or exec. */
enum { REC_TELLS_START = 'S', REC_TELLS_END = 'E', REC_TELLS_FILE = 'F', REC_TELLS_LOSS = 'L' };
