"""Render in a process of its own, for `serve`.

Rendering forks, which isn't safe beside the server's threads, and a fresh process has no stale template
or leftover memory.
"""

import multiprocessing
import multiprocessing.forkserver
import signal
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

from sitegen.errors import UserError
from sitegen.model import Settings
from sitegen.pipeline.inputs import open_inputs
from sitegen.pipeline.terminal import warn_of_each
from sitegen.site.build import render_site

_TIME_TO_TIDY_UP = 5


@dataclass(frozen=True)
class Failure:
    message: str
    in_sources: bool = False


def rebuild(settings: Settings) -> Failure | None:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # or Ctrl-C in its imports prints a traceback
    multiprocessing.forkserver.ensure_running()
    signal.signal(signal.SIGINT, on_interrupt)

    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_render_and_reply, args=(settings, sender))
    with receiver:
        with sender:
            process.start()
        try:
            failure: Failure | None = receiver.recv()
            return failure
        except EOFError:
            return Failure("The build was killed, perhaps for lack of memory.")
        finally:
            process.join(_TIME_TO_TIDY_UP)
            process.terminate()


def _render_and_reply(settings: Settings, sender: Connection) -> None:
    with suppress(KeyboardInterrupt, BrokenPipeError):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sender.send(_render(settings))


def _render(settings: Settings) -> Failure | None:
    in_sources = True
    try:
        collection, store = open_inputs(settings, quietly=True)
        in_sources = False
        warn_of_each(render_site(collection, store, settings).warnings)
    except (UserError, OSError) as error:
        return Failure(str(error), in_sources)
    except Exception:
        return Failure(traceback.format_exc(), in_sources)
    return None
