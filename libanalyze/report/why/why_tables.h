/* Explanations as rows, for programs. */
#pragma once

#include "analysis/why/why.h"

/** A row for each part of each delay. */
struct td_error *td_why_parts_table(const struct td_why *why, struct td_table **table);
