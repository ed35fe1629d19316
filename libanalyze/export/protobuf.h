/* The wire format of Protocol Buffers: each function appends one field. */
#pragma once

#include "base/buf.h"

/** For int32, int64, uint32, uint64, bool and enum. */
void td_proto_integer(struct td_buf *out, unsigned field, int64_t number);
void td_proto_double(struct td_buf *out, unsigned field, double real);
/** Text from a trace, with unsafe characters escaped as for a terminal. */
void td_proto_text(struct td_buf *out, unsigned field, const char *text);

/** What is appended until td_proto_end() makes a nested message. */
size_t td_proto_begin(struct td_buf *out, unsigned field);
void td_proto_end(struct td_buf *out, size_t begun);
