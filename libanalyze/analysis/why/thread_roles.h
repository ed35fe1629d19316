#pragma once

#include "analysis/causes/thread_roles.h"
