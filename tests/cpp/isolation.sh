#!/bin/sh
# Objects built for one instruction set may share no function with the others: the linker could
# pick their copy for a processor that cannot run it. Names with an Isa in them are their own.
set -e
symbols=$(nm --defined-only --extern-only --demangle "$@")
echo "$symbols" | grep -q 'detail::Isa)'
! echo "$symbols" | grep ' [TW] ' | grep -v -e 'detail::Isa)' -e __clang_call_terminate
