/* Charging a whole delay, for those who need the ledger as well as the parts. */
#pragma once

#include "analysis/delay/ledger.h"

/** As td_explain_parts(). Free both results even after an error. */
struct td_error *td_charge_delay(struct td_history *history, const struct td_delay *delay,
				 struct td_explanation *explanation, struct td_ledger *ledger);
