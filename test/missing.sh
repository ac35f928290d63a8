#!/bin/sh
# Stands in for the tests that could not be built.
echo "1..0 # SKIP configure found no GoogleTest"
