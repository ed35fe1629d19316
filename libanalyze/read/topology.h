/* The output of lscpu: its summary, or the table of lscpu -p or -e. */
#pragma once

#include "model/topology.h"

/** Read the file at @path into the table td_topology; see td_topology_store(). Errors name the file. */
struct td_error *td_topology_load(const char *path, sqlite3 *sqlite, bool temporary);
