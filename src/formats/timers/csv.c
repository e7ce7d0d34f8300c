/* Times as a spreadsheet saves them: a row for each run and region, under headings for its size and its
 * seconds. */
#include "formats/timers/file.h"

enum { REGION, CORES, NODES, SECONDS, LAYOUT, DAYS, MEANINGS };
enum { MOST_FIELDS = 256, LINES_BEFORE_HEADER = 8, LONGEST_NUMBER = 40 };

typedef struct {
    char separator;
    size_t places[MEANINGS]; /* a field's index + 1, or 0 */
    size_t count;
    double unit; /* of the times, in seconds */
} header;

typedef struct {
    tl_slice fields[MOST_FIELDS]; /* quoted ones keep their quotes */
    size_t count;
    bool is_blank;
} record;

static void take_record(tl_slice *text, char separator, record *out) {
    out->count = 0;
    out->is_blank = true;
    bool in_quotes = false;
    size_t start = 0; /* of the field, after any blanks */
    for (size_t at = 0;; at++) {
        char c = (char)(at < text->length ? text->data[at] : '\n');
        if (c == '"' && text->data[start] == '"')
            in_quotes = !in_quotes;
        if ((in_quotes && at < text->length) || (c != separator && c != '\n' && c != '\r')) {
            start += at == start && !timer_trim((tl_slice){text->data + at, 1}).length;
            continue;
        }
        tl_slice field = timer_trim((tl_slice){text->data + start, at - start});
        if (out->count < MOST_FIELDS)
            out->fields[out->count++] = field;
        out->is_blank &= !field.length || tl_slice_is(field, "\"\"");
        start = at + 1;
        if (c != separator) {
            *text = tl_slice_from(*text, TL_MIN(start, text->length));
            return;
        }
    }
}

static tl_slice unquoted(tl_slice field) {
    bool is_quoted = field.length >= 2 && field.data[0] == '"' && field.data[field.length - 1] == '"';
    return is_quoted ? timer_trim((tl_slice){field.data + 1, field.length - 2}) : field;
}

/* Letters alone count, so "Time (s)" is "times" and "# of cores" is "ofcores". */
static void read_heading(tl_slice field, size_t place, header *h) {
    static const struct {
        size_t meaning;
        double unit;
        const char *words;
    } known[] = {
        {REGION, 0, " region regions name timer routine component "},
        {CORES, 0,
         " cores ncores cpus ncpus ranks nranks pes npes procs nprocs processes processors tasks ntasks threads ofcores numcores numberofcores "},
        {NODES, 0, " nodes nnodes ofnodes numnodes numberofnodes "},
        {SECONDS, 1,
         " seconds secs time times timesec timeseconds walls wall walltime walltimes runtime runtimes elapsed elapseds maxs tmax "},
        {SECONDS, 1e-3, " milliseconds timems "},
        {SECONDS, 60, " minutes timemin "},
        {SECONDS, 3600, " hours timeh "},
        {LAYOUT, 0, " layout "},
        {DAYS, 0, " days simulateddays "},
    };
    char word[LONGEST_NUMBER] = " ";
    size_t length = 1;
    for (size_t i = 0; i < field.length && length + 2 < sizeof word; i++)
        if ((unsigned char)((field.data[i] | 0x20) - 'a') < 26)
            word[length++] = (char)(field.data[i] | 0x20);
    word[length] = ' ';
    for (size_t i = 0; i < TL_COUNT(known); i++) {
        const char *found = h->places[known[i].meaning] ? NULL : strstr(known[i].words, word);
        h->places[known[i].meaning] = found ? place : h->places[known[i].meaning];
        h->unit = found && known[i].unit > 0 ? known[i].unit : h->unit;
    }
}

/* A title, or Excel's "sep=;", may come first. Leaves `*text` after the header. */
static bool find_header(tl_slice *text, header *h) {
    record line;
    for (size_t number = 0; number < (size_t)2 * LINES_BEFORE_HEADER && text->length; number++) {
        tl_slice after = *text;
        tl_slice first = timer_take_line(&after);
        for (const char *separator = ",;\t"; *separator; separator++) {
            if (!first.length || !memchr(first.data, *separator, first.length))
                continue;
            tl_slice rest = *text;
            take_record(&rest, *separator, &line);
            *h = (header){*separator, .count = line.count};
            for (size_t i = 0; i < line.count; i++)
                read_heading(line.fields[i], i + 1, h);
            if (h->places[SECONDS] && (h->places[CORES] || h->places[NODES])) {
                *text = rest;
                return true;
            }
        }
        *text = after;
    }
    return false;
}

bool timer_is_csv(tl_slice head) {
    header h;
    return find_header(&head, &h);
}

static tl_slice field_of(const header *h, const record *row, size_t meaning) {
    return h->places[meaning] && h->places[meaning] <= row->count
               ? unquoted(row->fields[h->places[meaning] - 1])
               : TL_LITERAL("");
}

/* The mark that a number shows to be its decimal one; 0 if it could be one of thousands. */
static char decimal_mark(tl_slice number) {
    size_t last = number.length;
    size_t marks = 0;
    bool is_mixed = false;
    for (size_t i = 0; i < number.length; i++) {
        if (number.data[i] != '.' && number.data[i] != ',')
            continue;
        is_mixed |= marks++ && number.data[i] != number.data[last];
        last = i;
    }
    if (!marks || (marks > 1 && !is_mixed))
        return (char)(!marks ? 0 : number.data[last] == '.' ? ',' : '.');
    bool could_group = number.length - last == 4 && last >= 1 && last <= 3 && number.data[0] != '0';
    return (char)(is_mixed || !could_group ? number.data[last] : 0);
}

/* Any time in the file may show it. Failing that, semicolons mean that commas are decimal, if it has any. */
static char find_decimal_mark(tl_slice text, const header *h) {
    record row;
    bool has_comma = false;
    while (text.length) {
        take_record(&text, h->separator, &row);
        tl_slice time = field_of(h, &row, SECONDS);
        if (decimal_mark(time) && !isnan(timer_number((tl_slice){time.data, 1})))
            return decimal_mark(time);
        has_comma |= tl_slice_has(time, ",");
    }
    return h->separator != ',' && has_comma ? ',' : '.';
}

/* A mark of thousands has three digits after it, or the number is refused. A count has no decimals. */
static double read_number(tl_slice field, char decimal, bool is_count) {
    char text[LONGEST_NUMBER];
    size_t length = 0;
    for (size_t i = 0; i < field.length; i++) {
        char c = field.data[i];
        size_t digits = 0;
        while (i + 1 + digits < field.length && tl_is_digit(field.data[i + 1 + digits]))
            digits++;
        bool groups = (c == '.' || c == ',') ? c != decimal || (is_count && digits == 3)
                                             : c == ' ' || c == '\'' || c & 0x80;
        if (length == sizeof text || (groups && digits != 3 && !(c & 0x80 && !digits)))
            return NAN;
        if (!groups)
            text[length++] = (char)(c == decimal ? '.' : c);
    }
    return timer_clock_time((tl_slice){text, length});
}

static tl_slice read_text(timer_file *file, tl_slice field) {
    file->scratch.length = 0;
    for (size_t i = 0; i < field.length;
         i += field.data[i] == '"' && i + 1 < field.length && field.data[i + 1] == '"' ? 2 : 1)
        tl_buffer_add_char(&file->scratch, field.data[i]);
    return tl_buffer_slice(&file->scratch);
}

/* Gives what is wrong with the row, or NULL. */
static const char *add_row(timer_file *file, tl_report *report, const header *h, const record *row,
                           char decimal) {
    double seconds = read_number(field_of(h, row, SECONDS), decimal, false) *
                     (tl_slice_has(field_of(h, row, SECONDS), ":") ? 1 : h->unit);
    double cores = read_number(field_of(h, row, CORES), decimal, true);
    double nodes = read_number(field_of(h, row, NODES), decimal, false);
    bool has_more = false;
    for (size_t i = h->count; i < row->count; i++)
        has_more |= unquoted(row->fields[i]).length > 0;
    if (has_more)
        return "it has more fields than the header; quote those that hold the separator";
    if (h->places[REGION] && !field_of(h, row, REGION).length)
        return "its region is empty";
    if (!(h->places[CORES] ? cores > 0 : nodes > 0))
        return h->places[CORES] ? "its cores are no number above 0" : "its nodes are no number above 0";
    if (!(seconds >= 0))
        return "its time is no number, such as 12.5 or 1:02:03";
    tl_timer *timer = timer_add(
        file, report, h->places[REGION] ? read_text(file, field_of(h, row, REGION)) : TL_LITERAL("total"));
    tl_slice layout = read_text(file, field_of(h, row, LAYOUT));
    timer->layout = layout.length ? tl_pool_intern(file->pool, layout) : 0;
    timer->figures[TL_TIMER_MAX] = seconds;
    timer->figures[TL_TIMER_CORES] = cores;
    timer->figures[TL_TIMER_NODES] = nodes;
    timer->figures[TL_TIMER_DAYS] = read_number(field_of(h, row, DAYS), decimal, false);
    return NULL;
}

void timer_read_csv(timer_file *file, tl_slice text) {
    const char *start = text.data;
    header h;
    record row;
    if (!find_header(&text, &h))
        return;
    tl_report *report = timer_new_report(file, TL_TIMERS_CSV);
    char decimal = find_decimal_mark(text, &h);
    bool has_rows = false;
    while (text.length) {
        int64_t offset = file->offset + (text.data - start);
        take_record(&text, h.separator, &row);
        has_rows |= !row.is_blank;
        const char *fault = row.is_blank ? NULL : add_row(file, report, &h, &row, decimal);
        if (fault)
            tl_source_notice(file->source, TL_NOTICE_DAMAGED, offset, 1,
                             "a line of the csv table cannot be read: %s", fault);
    }
    tl_source_notice(file->source, TL_NOTICE_EMPTY, TL_NO_OFFSET, !has_rows,
                     "the csv table has a header and no rows");
}
