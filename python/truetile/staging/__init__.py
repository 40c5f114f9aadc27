"""The staging core: a partial evaluator over Python's ast, which every front end shares."""
