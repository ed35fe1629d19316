/* The lexical rules of the C in a print format. All text ends in NUL. */
#pragma once

#include "base/buf.h"

/** The length of the identifier at @at, or 0. */
size_t td_c_word_length(const char *at);
/** The first comma or closing bracket from @at on that is in no bracket or quote; or else the NUL. */
const char *td_c_argument_end(const char *at);
/** Append the bytes of the string or character literal at *@at, and move past it. */
void td_c_unquote(const char **at, struct td_buf *out);
