"""The same scenarios, written once for each engine in that engine's own idiom.

A scenario is a context manager. It takes a `Job`, prepares what is not timed, and yields the function that is, which
may be async. That function returns the result to check, or a function that works the result out once the clock has
stopped. `IMPORT` is the statement that a program needs before it can build a graph.
"""
