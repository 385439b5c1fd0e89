"""The same agent, written once for each library: a scripted model and one tool.

Each module has the one scenario `agent`, which makes a function that asks the agent, and hands it to a `Talk`.
"""
