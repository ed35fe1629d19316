/* The names that the symbols of C++ and Rust programs stand for. */
#pragma once

#include "base/scope.h"

static inline bool td_is_mangled(const char *name)
{
	return td_starts_with(name, "_Z");
}

/** The C++ or Rust name of @mangled, for the caller to free; NULL if it has none, or libstdc++ is absent. */
char *td_demangle(const char *mangled);
/** Only for Rust's legacy symbols, which are C++ names with escapes and a hash. The hash is left out. */
char *td_rust_name(const char *mangled);
