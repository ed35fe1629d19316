/* The bytes of a BPF map's key or value, as its BTF describes them. */
#pragma once

#include "counter/counts.h"

#include <bpf/btf.h>

/** A struct becomes an object, an array of char stored text, and any other array a list. */
struct td_error *td_btf_json(const struct btf *btf, uint32_t type_id, const void *bytes, size_t size,
			     json_t **value);
