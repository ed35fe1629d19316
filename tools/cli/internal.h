/* What the files of this folder share. */
#pragma once

#include "cli/cli.h"

/** The running tool, and what its command line said. Set by cli_parse(). */
extern const struct cli_tool *cli_tool;
extern struct cli_arguments cli_arguments;

/* @options is all that the tool takes, its own and the shared ones. */
void cli_print_help(const struct cli_option *options);
void cli_print_man(const struct cli_option *options);
void cli_print_completion(const struct cli_option *options);

/** The options of CLI_DEFINITIONS and CLI_SYMBOLS. */
extern const struct cli_option cli_definition_options[], cli_symbol_options[];
/** Apply the options for symbols: to an import, and to an open database. */
void cli_add_symbol_files(struct td_open_options *options);
struct td_error *cli_configure_symbols(struct td_db *db);

/** The file of --topology, or NULL. */
extern const char *cli_topology;

/** Warnings and progress on standard error. */
struct td_observer cli_observer(void);
void cli_clear_progress(void);
/** Whether @stream is a terminal that can move its cursor. */
bool cli_is_terminal(FILE *stream);

/** Make a closed pipe and a file size limit fail the write, so that the tool can clean up. */
void cli_catch_write_signals(void);
/** Make large blocks go back to the system when they are freed. */
void cli_map_large_allocations(void);
