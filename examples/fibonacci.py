"""A recursion of known shape, for VizTracer."""


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def main() -> int:
    return fibonacci(7)


main()
