/* A phase as text. See rec_render for the locks. */
#pragma once

#include "record/output.h"
#include "record/session.h"

void rec_write_hatchet(const rec_session *session, const rec_phase *phase, bool is_msgpack, tl_buffer *out);
void rec_write_chrome(const rec_session *session, const rec_phase *phase, bool is_last, rec_output *output);
