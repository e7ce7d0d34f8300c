/* Shapes: what the last records looked like, as a prediction of the next.
 *
 * A tracer writes few kinds of record, and between two of a kind only "holes" differ: runs of digits,
 * strings and nested values. A shape is a list of steps. Each checks up to 32 bytes, every byte against
 * its own range, and may then scan one hole of unknown length. A hole that has always had the same length
 * (digits) or the same text (strings) lies within a step's bytes, and costs nothing.
 * One whose length seldom changes is scanned, but the next step does not wait for that.
 *
 * A shape accepts only records that the tokenizer accepts, and locates the same fields. So what has been
 * learnt changes the speed and never the answer. */
#pragma once

#include "formats/chrome/record.h"

enum { TL_STEP_BYTES = 32, TL_MAX_HOLES = 32, TL_MAX_SHAPES = 32 };

typedef enum {
    TL_HOLE_NONE,
    TL_HOLE_DIGITS,
    TL_HOLE_STRING,
    TL_HOLE_ARRAY,
    TL_HOLE_OBJECT,
    TL_HOLE_FLAT_OBJECT, /* any object too, but the example had no brace, backslash or newline inside */
    TL_HOLE_END,         /* no hole: the record ends */
} tl_hole_kind;

typedef struct {
    _Alignas(TL_STEP_BYTES) uint8_t low[TL_STEP_BYTES];
    uint8_t range[TL_STEP_BYTES]; /* byte - low <= range */
    size_t length;
    tl_hole_kind hole; /* after those bytes */
    bool is_steady;    /* the hole's length seldom changes from one record to the next */
    size_t usual_length, changes;
} tl_step;

typedef struct tl_shape {
    tl_step steps[TL_MAX_STEPS];
    size_t step_count;
    uint64_t uses; /* since the steps were built */
    tl_record_layout layout;
    uint32_t varying;           /* a bit for each hole */
    struct tl_shape *successor; /* the shape that came next, last time */

    uint64_t skeleton;               /* a hash of all but the holes */
    uint64_t fillings[TL_MAX_HOLES]; /* each hole's length, or its text's hash, in the last example */
} tl_shape;

typedef struct {
    tl_shape store[TL_MAX_SHAPES];
    tl_shape *recent[TL_MAX_SHAPES]; /* roughly the latest used first */
    size_t count;
    tl_shape *last;
    uint64_t matched; /* records, since the shapes were last forgotten */
    uint64_t missed;
} tl_shapes;

/* Learns from a record that no shape matched. `start` to `end` is it and the gap before it. */
void tl_shapes_learn(tl_shapes *shapes, const tl_parsed *parsed, const char *start, const char *end);
/* Holes only ever become varying: an id does so at 10. Starting afresh now and then tightens them again. */
void tl_shapes_age(tl_shapes *shapes);
