"""What all else runs on: compiling, loops, parallel work and whole-or-nothing writes."""
