/* Rust's legacy symbols, which are C++ names with escapes and a hash. */
#pragma once

/** The name of @mangled without its hash, for the caller to free; NULL if it is not such a symbol. */
char *td_rust_name(const char *mangled);
