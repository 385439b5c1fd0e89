"""`saa-graph serve`."""

from __future__ import annotations

import os
from argparse import Namespace

from saa_graph.cli.console import Console
from saa_graph.cli.exits import Exit, Failure
from saa_graph.cli.loading import load_graph
from saa_graph.cli.stores import on_saver

TOKEN_VARIABLE = "SAA_TOKEN"


def serve(options: Namespace, console: Console) -> Exit:
    import logging
    import webbrowser
    from threading import Thread

    from saa_graph import server
    from saa_graph.server.access import ANY_HOST, is_loopback

    token = options.token or os.environ.get(TOKEN_VARIABLE) or None
    hosts = options.allow_host or (None if is_loopback(options.host) else [ANY_HOST])
    if hosts is not None and token is None:
        raise Failure(
            f"Other machines could reach this server, so it needs a token. Pass --token, or set {TOKEN_VARIABLE}."
        )

    def announce(url: str) -> None:
        if options.json:
            console.json({"url": url})
        else:
            console.line(url)
        console.tell("Open that address for the inspector. Press Ctrl-C to stop.")
        if options.open:
            Thread(target=webbrowser.open, args=[url], daemon=True).start()

    with on_saver(load_graph(options.graph), options, create=True) as graph:
        # After the user's module is imported, so that its own setup of logging wins.
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        app = server.create_app(
            graph,
            token=token,
            allowed_hosts=hosts,
            allowed_origins=options.allow_origin,
            show_errors=options.show_errors,
            inspector=options.inspector,
        )
        try:
            server.serve(app, host=options.host, port=options.port, grace=options.grace, on_listening=announce)
        except OSError as error:
            cause = error.strerror or error
            raise Failure(
                f"Cannot listen on {options.host}:{options.port} ({cause}). Pass another --port or --host."
            ) from None
    return Exit.DONE
