/* Phases become files: when they are complete, when their session ends, and meanwhile for `tracelode record`.
 */
#pragma once

#include "record/output.h"
#include "record/session.h"

/* The caller holds rec_lock, or rec_lock_files and the phase alone. `is_last` says that none follows it. */
void rec_render(const rec_session *session, const rec_phase *phase, bool is_last, rec_format format,
                rec_output *output);
/* Under rec_lock. It takes over the phase. */
void rec_queue_for_writing(rec_session *session, rec_phase *phase);
/* Writes the phases that are queued. Hold no lock. */
void rec_write_ready(void);
/* Brings the files of a session that goes on up to date. False if there is no such session. Hold no lock. */
bool rec_save(int id);
