"""Another name for `saa_graph.server.events`, so that setting `KEEP_ALIVE_SECONDS` here takes effect."""

import sys

from saa_graph.server import events

sys.modules[__name__] = events
