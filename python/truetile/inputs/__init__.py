"""Arguments for a kernel that no script calls: given in files, or made from a seed."""
