#include "cli/program.h"

int main(int argc, char** argv) { return calve::RunProgram(argc, argv); }
