// It compiles if Heddle's headers are found, and needs nothing of Heddle to be built.

#include <heddle/error.hpp>
