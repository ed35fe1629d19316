/*
 * A guest's delays, explained on its host. After td_history_add_host(), every explanation from that history
 * puts the time in which a virtual CPU was not running on whatever the host did meanwhile.
 */
#pragma once

#include "analysis/delay/ledger.h"
#include "model/host.h"

/** Charge the ledger's time again, where its history has a host. It must not be closed yet. */
struct td_error *td_charge_host(struct td_ledger *ledger);
