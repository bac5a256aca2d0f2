#pragma once

// Calve's C++ interface. docs/cpp.md is its guide.
#include "calve/catalog.h"
#include "calve/error.h"
#include "calve/process.h"
#include "calve/rows.h"
#include "calve/table.h"
