/* What each DFTracer process has defined so far: its hashes and its rank. Records come in file order. */
#pragma once

#include "formats/json/decode.h"
#include "model/events.h"
#include "model/faults.h"

enum { TL_HASH_KINDS = 3 }; /* of files, hosts and other strings */

typedef struct {
    tl_source *source;
    tl_pool *pool;
    tl_map definitions; /* (kind and hash, pid) -> tl_string_id */
    tl_map running;     /* pid -> the offset of its `start` */
    tl_sightings redefined[TL_HASH_KINDS], undefined[TL_HASH_KINDS];
    bool out_of_memory;
} tl_dftracer;

tl_dftracer tl_dftracer_make(tl_source *source, tl_pool *pool);
void tl_dftracer_free(tl_dftracer *state);
/* To the source, after its last record. */
void tl_dftracer_report(const tl_dftracer *state);
/* Takes a metadata record. Returns TL_NEED_RANK if it gave a rank that was not known. */
unsigned tl_dftracer_learn(tl_dftracer *state, tl_json_decoder *json, tl_string_cache *strings,
                           const tl_event *record);
void tl_dftracer_start(tl_dftracer *state, const tl_event *event);
void tl_dftracer_end(tl_dftracer *state, const tl_event *event);

/* `kind` is F for a file and S for another string. 0 if the hash has no definition. */
tl_string_id tl_dftracer_text_of(const tl_dftracer *state, char kind, tl_slice hash, int64_t pid);
/* Turn hashes into names. One that was never defined stays as it is written. */
void tl_dftracer_resolve_event(tl_dftracer *state, tl_event *event);
void tl_dftracer_resolve_rows(tl_dftracer *state, tl_batch *batch, size_t first, size_t end);
/* The arguments of `start` with its hashes spelt out: cmd_hash gains cmd, and cwd gains cwd_path. */
tl_slice tl_dftracer_spell_out(tl_dftracer *state, const tl_event *event, tl_arena *arena);
void tl_dftracer_ranks(const tl_dftracer *state, tl_batch *batch, int64_t fallback);
