#pragma once

#include "analysis/causes/wording.h"
