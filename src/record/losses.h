/* What a session has lost, and why. Most of it needs rec_lock, or a session that is detached. */
#pragma once

#include "record/session.h"

/* `phase` may be NULL. */
void rec_lose(rec_session *session, rec_phase *phase, rec_loss kind, uint64_t count);
/* Keeps the first. */
void rec_note_trouble(rec_session *session, const char *message);
/* As the member of tl_losses. */
const char *rec_loss_name(rec_loss kind);
/* Gives "" if nothing was lost. */
void rec_losses_describe(const rec_session *session, char *text, size_t size);

/* These two take the lock. The first is for the sessions that have the back end, or else for the active ones.
 */
void rec_lose_everywhere(rec_loss kind, uint64_t count, bool is_of_backend);
void rec_note_backend_trouble(const char *message);
