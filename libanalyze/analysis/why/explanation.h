#pragma once

#include "analysis/delay/explanation.h"
