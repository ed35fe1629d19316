#pragma once

#include "model/gaps.h"
