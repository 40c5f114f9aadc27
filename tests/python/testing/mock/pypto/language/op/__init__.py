"""An op's own module and name are not those under which it is exported."""


def define(module, name):
    def op(*args, **named):
        raise AssertionError(f"{name} would have built upstream's IR")

    op.__module__, op.__name__ = module, name
    return op
