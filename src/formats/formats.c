#include "formats/format.h"

#include "formats/chrome/reader.h"
#include "formats/json/token.h"

const tl_format *const tl_formats[TL_FORMAT_COUNT] = {
    &tl_chrome_format,
};

const char *tl_describe_content(tl_slice head) {
    static const struct {
        const char *magic, *description;
    } known[] = {
        {"\177ELF", "a program"},
        {"PERFILE2", "a perf.data file"},
        {"SQLite format 3", "an SQLite database"},
        {"PAR1", "a Parquet file"},
        {"\211HDF", "an HDF5 file"},
        {"\211PNG", "a picture"},
        {"version https://git-lfs", "a Git LFS pointer, not the file that it stands for"},
        {"\301\037\374\301", "a CTF stream"},
        {"<", "HTML or XML"},
        {"{", "JSON with no trace events"},
        {"[", "JSON with no trace events"},
    };
    tl_slice text = tl_slice_between(tl_json_skip_gap(head.data, tl_slice_end(head)), tl_slice_end(head));
    for (size_t i = 0; i < TL_COUNT(known); i++)
        if (tl_slice_starts(text, tl_slice_of(known[i].magic)))
            return known[i].description;
    return memchr(head.data, 0, head.length) ? "binary data of an unknown kind" : "text with no trace events";
}
