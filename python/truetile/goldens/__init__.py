"""Golden folders: a kernel call's arguments on entry, its outputs, and a manifest."""
