"""`sitegen serve`: build, serve, and build again on every change. It never evaluates."""

import os
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sitegen.config import Given, load_settings
from sitegen.errors import UserError
from sitegen.model import Collection, Settings
from sitegen.pipeline.inputs import open_inputs
from sitegen.pipeline.last_build import LAST_BUILD, recall_build, state_folder
from sitegen.pipeline.terminal import report_error, say, warn_of_each
from sitegen.resources import bundled
from sitegen.site.build import render_site
from sitegen.site.output import read_manifest
from sitegen.site.serve import PreviewServer, Watcher
from sitegen.sources import watched_paths
from sitegen.store import Store


def preview(given: Given, port: int | None) -> None:
    """Bad options or sources end it at the start. Once it serves, no mistake does."""
    settings = _settings(given)
    with PreviewServer(port) as server:
        watcher = _watch(settings)
        _show(server, settings, _render(*open_inputs(settings), settings))
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        say(f"Serving {server.url} and watching for changes. Ctrl-C stops it.")
        try:
            while True:
                changed = watcher.wait()
                started, url = time.monotonic(), server.url
                try:
                    settings = _settings(given)
                    watcher = _watch(settings)
                    failure = _render(*open_inputs(settings, quietly=True), settings)
                except Exception as error:
                    failure = _describe(error)
                _show(server, settings, failure)
                if not failure:
                    say(f"Rebuilt in {time.monotonic() - started:.1f} s for {os.path.relpath(changed)}.")
                if server.url != url:
                    say(f"Now serving {server.url}")
        finally:
            server.shutdown()


def _settings(given: Given) -> Settings:
    last_build = recall_build()
    as_built, settings = load_settings(last_build), load_settings(last_build | dict(given))
    if "out" not in given and replace(settings, jobs=as_built.jobs) != as_built:
        # Trying other options must not change the site that `publish` would push.
        settings = replace(settings, out=state_folder() / "preview")
    return replace(settings, update_source=False, dry_run=False)


def _watch(settings: Settings) -> Watcher:
    paths = [LAST_BUILD, Path("content"), Path("templates"), bundled("templates"), *watched_paths(settings)]
    return Watcher(paths, store=settings.results, ignored=[settings.out])


def _render(collection: Collection, store: Store, settings: Settings) -> str:
    """What went wrong, if anything."""
    try:
        warn_of_each(render_site(collection, store, settings).warnings)
    except Exception as error:
        return _describe(error)
    return ""


def _describe(error: Exception) -> str:
    return (
        str(error) if isinstance(error, UserError | OSError) else "".join(traceback.format_exception(error))
    )


def _show(server: PreviewServer, settings: Settings, failure: str) -> None:
    """After a failure the last good site stays up, under the error. A stranger's folder is never served."""
    if failure:
        report_error(failure)
    manifest = None
    with suppress(UserError):
        manifest = read_manifest(settings.out)
    server.show(settings.out if manifest else None, (manifest or settings).base_url, failure)
