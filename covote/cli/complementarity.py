"""x"""


def complementarity() -> None: ...
