#pragma once

#include "export/gather.h"
#include "export/outlet.h"

/* Gives the events to the outlet in time order, and finishes it. */
bool export_feed(export_events *events, export_outlet *outlet, export_layout layout, tl_error *error);
