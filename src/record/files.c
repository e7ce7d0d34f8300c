#include "record/files.h"

#include "record/command.h"
#include "record/formats.h"
#include "record/losses.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool has_ready;

void rec_render(const rec_session *session, const rec_phase *phase, bool is_last, rec_format format,
                rec_output *output) {
    if (format == REC_CHROME)
        rec_write_chrome(session, phase, is_last, output);
    else
        rec_write_hatchet(session, phase, format == REC_MSGPACK, &output->text);
}

/* `part` is -1 for a session of one phase. */
static const char *make_path(tl_buffer *path, const rec_session *session, int64_t part, rec_format format) {
    path->length = 0;
    if (!session->name)
        return NULL;
    tl_buffer_printf(path, "%s%s", session->name, session->suffix);
    if (part >= 0)
        tl_buffer_printf(path, ".part_%" PRId64, part);
    tl_buffer_printf(path, ".%s", rec_format_name(format));
    return tl_buffer_string(path);
}

/* A file that has been rendered, and has yet to be finished. It no longer needs its phase. */
typedef struct {
    tl_buffer path;
    rec_output output;
    bool is_news; /* to `tracelode record` */
} phase_file;

static void begin_file(phase_file *file, const rec_session *session, rec_phase *phase, bool is_last,
                       rec_format format) {
    int64_t part = is_last && !phase->number ? -1 : phase->number;
    *file = (phase_file){.output.is_written = true};
    /* An earlier save may have had another name. */
    bool is_renamed = phase->is_listed && (!part || format != session->settings.format);
    if (is_renamed && make_path(&file->path, session, part ? part : -1, session->settings.format))
        unlink(file->path.data);
    file->is_news = session->is_of_command && (!phase->is_listed || is_renamed);
    phase->is_saved = true;
    phase->is_listed = session->is_of_command;
    file->output.path = make_path(&file->path, session, part, format);
    rec_render(session, phase, is_last, format, &file->output);
}

static bool finish_file(phase_file *file, tl_error *error) {
    if (file->is_news)
        rec_command_tell(REC_TELLS_FILE, file->output.path);
    bool ok = rec_output_finish(&file->output, error);
    tl_buffer_free(&file->path);
    return ok;
}

static bool write_phase(rec_session *session, rec_phase *phase, bool is_last, rec_format format,
                        tl_error *error) {
    phase_file file;
    begin_file(&file, session, phase, is_last, format);
    if (finish_file(&file, error))
        return true;
    rec_lock();
    rec_lose(session, NULL, REC_FAILED_WRITES, 1);
    rec_note_trouble(session, error->message);
    rec_unlock();
    return false;
}

void rec_queue_for_writing(rec_session *session, rec_phase *phase) {
    *(session->first_ready ? &session->last_ready->next : &session->first_ready) = phase;
    session->last_ready = phase;
    has_ready = true;
}

/* Needs rec_lock_files. */
static void write_queue(rec_session *session) {
    rec_lock();
    rec_phase *phase = session->first_ready;
    session->first_ready = NULL;
    rec_unlock();
    for (rec_phase *next; phase; phase = next) {
        tl_error error;
        next = phase->next;
        write_phase(session, phase, false, session->settings.format, &error);
        rec_phase_free(phase);
    }
}

static rec_session *session_after(const rec_session *session) {
    rec_lock();
    rec_session *next = session ? session->next : rec_sessions;
    rec_unlock();
    return next;
}

void rec_write_ready(void) {
    if (!has_ready)
        return;
    rec_lock_files();
    has_ready = false;
    for (rec_session *session = NULL; (session = session_after(session));)
        write_queue(session);
    rec_unlock_files();
}

static bool has_something_to_write(const rec_session *session) {
    return !session->is_of_command || session->has_recorded;
}

/* A failure is not counted, since the session's end writes the file again. */
bool rec_save(int id) {
    rec_lock_files();
    rec_lock();
    rec_session *session = rec_session_find(id, NULL);
    if (session) {
        rec_collect();
        rec_resume();
    }
    for (size_t i = 0; session && has_something_to_write(session) && i < session->phases.count; i++) {
        rec_phase *phase = rec_phase_at(session, i);
        if (phase->is_saved || phase->is_cleared)
            continue;
        phase_file file;
        begin_file(&file, session, phase, phase == session->current, session->settings.format);
        rec_unlock();
        finish_file(&file, NULL);
        rec_lock();
    }
    rec_unlock();
    rec_unlock_files();
    return session;
}

static int by_number(const void *left, const void *right) {
    return TL_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* The session is detached. */
static bool write_session(rec_session *session, rec_format format, tl_error *error) {
    write_queue(session);
    /* An entry begins with its key. The map is not searched again. */
    const tl_map *phases = &session->phases;
    qsort(phases->entries, phases->count, phases->entry_words * sizeof *phases->entries, by_number);
    tl_status status = TL_ERROR_DAMAGED;
    for (size_t i = 0; has_something_to_write(session) && i < phases->count; i++) {
        rec_phase *phase = rec_phase_at(session, i);
        tl_error failure;
        if (!phase->is_cleared && !write_phase(session, phase, phase == session->current, format, &failure))
            status = failure.status;
    }
    char lost[sizeof error->message];
    rec_losses_describe(session, lost, sizeof lost);
    if (session->is_of_command)
        rec_command_conclude(lost);
    return !*lost || tl_fail(error, status, "%s", lost);
}

static bool suits_all(int id, const char *format_name, tl_error *error) {
    bool ok = true;
    rec_format format;
    rec_lock();
    for (const rec_session *session = rec_sessions; ok && session; session = session->next)
        ok = !rec_session_is_meant(session, id) ||
             rec_format_choose(&session->settings, format_name, &format, error);
    rec_unlock();
    return ok;
}

static rec_session *detach_next(int id, const char *format_name, rec_format *format) {
    rec_lock();
    rec_session *session = rec_sessions;
    while (session && !(rec_session_is_meant(session, id) &&
                        rec_format_choose(&session->settings, format_name, format, NULL)))
        session = session->next;
    if (session)
        rec_session_detach(session);
    rec_unlock();
    return session;
}

bool tl_session_finalize(int id, const char *format_name, tl_error *error) {
    if (!suits_all(id, format_name, error))
        return false;
    tl_session_flush(id, NULL);
    for (bool ok = true;;) {
        rec_format format;
        rec_lock_files();
        rec_session *session = detach_next(id, format_name, &format);
        if (session)
            ok &= write_session(session, format, ok ? error : NULL);
        rec_unlock_files();
        if (!session)
            return ok;
        rec_session_free(session);
    }
}
