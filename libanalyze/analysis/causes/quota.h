/* Throttling of an ordinary thread by its cgroup's CPU quota. */
#pragma once

#include "analysis/causes/turns.h"

struct td_error *td_judge_quota(const struct td_wait_inquiry *inquiry, struct td_claim *claim);
