// The Metal Shading Language, as far as TVM's code generator uses it.
#include "../goldtest_runtime.h"
#include "../goldtest_tile.h"
#include "types.h"
#include "arithmetic.h"
#include "cooperation.h"

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define MAXFLOAT __FLT_MAX__
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define INT_MAX __INT_MAX__
#define INT_MIN (-INT_MAX - 1)

// There is one address space here. Declarations of arrays are rewritten before these apply.
#define kernel
#define device
#define thread
#define threadgroup
#define constant const

// Metal has no such type.
#pragma GCC poison double
