/*
 * The selected events of a database, in time order. Each table is sought to the window and merged here:
 * the events view would have SQLite sort them all before it gave the first.
 */
#pragma once

#include "model/database/selection.h"
#include "model/stored_event.h"

struct td_event_stream;

struct td_error *td_event_stream_open(struct td_db *db, struct td_stored_types *types,
				      const struct td_scope *scope, bool backward,
				      struct td_event_stream **stream);
/** @event->type is NULL after the last. What it points at is put in @arena. */
struct td_error *td_event_stream_next(struct td_event_stream *stream, struct td_arena *arena,
				      struct td_stored_event *event);
void td_event_stream_free(struct td_event_stream *stream);
TD_DEFINE_DROP(event_stream, struct td_event_stream, td_event_stream_free)
