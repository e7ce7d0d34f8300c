/* What a field's name and place mean: the fields that it refers to, its role, and how it is shown. */
#pragma once

#include "formats/ctf/compile.h"

/* Finds the integer that `type`, the field of `symbol` (index + 1), depends on, and gives it a register. */
const ctf_type *ctf_resolve(ctf_compiler *c, size_t symbol, uint16_t *source);
/* Whether a TSDL variant's option goes with that label of its tag. */
bool ctf_option_has_label(const ctf_type *variant, const ctf_member *option, const char *label);
unsigned ctf_roles_of(const ctf_compiler *c, const ctf_symbol *symbol);
/* TSDL names lose one leading underscore, unless a sibling has the shorter name. */
const char *ctf_shown_name(const ctf_compiler *c, const ctf_type *structure, const char *name);
/* Whether a later scope of the event has a member that is shown under that name. */
bool ctf_is_shadowed(const ctf_compiler *c, ctf_scope scope, const char *shown);
