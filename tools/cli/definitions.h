/* The shared options that define kinds of latency. */
#pragma once

#include "cli/cli.h"

#include <td/latency.h>

/** The options of CLI_DEFINITIONS. */
extern const struct cli_option cli_definition_options[];

/** What they define, and what cli_read_budgets() has read. cli_open() applies it. Exits on a mistake. */
const struct td_definitions *cli_definitions(void);
