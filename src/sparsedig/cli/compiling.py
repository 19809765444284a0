"""Say why the first run is slow."""

import click

KEPT = "Later runs skip this step."
NOT_KEPT = "To skip this step in later runs, set NUMBA_CACHE_DIR to a folder that can be written."


def announce_compiling() -> None:
    """Print one line if any kernel turns out not to be cached."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, started: event.Event) -> None:
            if not self.said:
                self.said = True
                later = KEPT if started.data["dispatcher"].stats.cache_path else NOT_KEPT
                click.echo(f"Compiling for this machine. {later}", err=True)

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Notice())
