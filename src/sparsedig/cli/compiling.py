"""Say why the first run is slow."""

import click


def announce_compiling() -> None:
    """Print one line if any kernel turns out not to be cached."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                click.echo("Compiling for this machine. Later runs skip this step.", err=True)

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Notice())
