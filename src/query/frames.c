#include "query/frames.h"

#include "base/demangle.h"

bool tl_frame_format_read(const tl_settings *settings, tl_frame_format *format, tl_error *error) {
    static const char *const names[] = {"full", "file_function_line", "function_line", "file_function"};
    const char *text = tl_setting_text(settings, "frames");
    for (*format = 0; *format < TL_COUNT(names); ++*format)
        if (!text || !strcmp(text, names[*format]))
            return true;
    return tl_fail(error, TL_ERROR_USAGE,
                   "--frames takes full, file_function_line, function_line or file_function, not '%s'", text);
}

tl_frames tl_frames_make(tl_pool *pool, tl_frame_format format) {
    return (tl_frames){pool, format, tl_map_make(1, sizeof(tl_string_id))};
}

void tl_frames_free(tl_frames *frames) {
    tl_map_free(&frames->names);
    tl_buffer_free(&frames->text);
}

/* False if the name is no frame. */
static bool shorten(tl_slice name, tl_frame_format format, tl_buffer *out) {
    const char *sign = memrchr(name.data, '@', name.length);
    const char *line = sign;
    while (line && line > name.data && tl_is_digit(line[-1]))
        line--;
    if (line == sign || line == name.data || line[-1] != ':')
        return false;
    const char *file = line - 1;
    while (file > name.data && file[-1] != '/' && file[-1] != '\\')
        file--;
    out->length = 0;
    tl_buffer_add(out, tl_slice_between(format == TL_FRAMES_FUNCTION_LINE ? line : file,
                                        format == TL_FRAMES_FILE_FUNCTION ? line - 1 : sign));
    tl_buffer_add(out, tl_slice_between(sign, tl_slice_end(name)));
    return true;
}

bool tl_frames_rename(tl_frames *frames, tl_string_id *name) {
    tl_slice text = tl_pool_text(frames->pool, *name);
    if (!text.length || (!frames->format && text.data[0] != '_'))
        return true;
    tl_string_id *written = tl_map_put(&frames->names, &(uint64_t){*name});
    if (!written)
        return false;
    if (!*written) {
        tl_demangling demangling = tl_demangle(text, &frames->text);
        frames->mangled += demangling == TL_LACKS_DEMANGLER;
        bool changes =
            demangling == TL_DEMANGLED || (frames->format && shorten(text, frames->format, &frames->text));
        *written = changes ? tl_pool_intern(frames->pool, tl_buffer_slice(&frames->text)) : *name;
    }
    *name = *written;
    return *name && !frames->text.failed;
}
