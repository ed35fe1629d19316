/* What the shared symbol options mean for an import. */
#pragma once

#include <td/db.h>

void cli_add_symbol_files(struct td_open_options *options);
