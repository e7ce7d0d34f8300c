/* Launches that wait for their work. */
#pragma once

#include "record/session.h"

typedef enum {
    REC_FROM_PROGRAM,
    REC_FROM_BACKEND, /* only for the sessions that have it */
    REC_FROM_RANGE,   /* it belongs to no scope */
} rec_origin;

/* As tl_launch. It takes over the metrics. */
tl_ticket rec_launch(const char *name, rec_metrics *metrics, rec_origin origin);
/* What tl_launch_label has left for the calling thread. The caller frees its contents. */
rec_label rec_take_label(void);
/* Under rec_lock. The session's open launches count as unfinished. */
void rec_tickets_abandon(rec_session *session);
