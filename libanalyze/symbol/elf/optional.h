/* Libraries that are loaded on first use, so that no tool pays for them at start-up. */
#pragma once

#include "base/error.h"

bool td_is_mangled(const char *name);
/** The C++ or Rust name of @mangled, for the caller to free; NULL if it has none, or libstdc++ is absent. */
char *td_demangle(const char *mangled);

/** Ask the servers of $DEBUGINFOD_URLS for a debug file. The caller frees *@path, a file in their cache. */
struct td_error *td_debuginfod_fetch(const void *build_id, size_t size, char **path);
