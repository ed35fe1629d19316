/* Older recorders do not name the machine, but some events exist on one architecture only. */
#pragma once

#include "format/catalog.h"

/** As uname -m would give it, or NULL if the events do not tell. */
const char *td_guess_architecture(const struct td_catalog *catalog);
