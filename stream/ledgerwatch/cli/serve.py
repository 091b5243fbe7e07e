"""`ledgerwatch serve`."""

from ledgerwatch.cli.options import Config, Port


def serve(port: Port = None, config: Config = None) -> None:
    """Start the review app and its API."""
    from ledgerwatch.database import open_database
    from ledgerwatch.settings import load_settings
    from ledgerwatch.web import server
    from ledgerwatch.web.visit import Site

    settings = load_settings(config)
    with open_database(settings) as database, server.listen(settings.serve, port) as listener:
        server.run(Site(database, settings), listener)
